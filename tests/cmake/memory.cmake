# The test stands in for an aggregator that cannot be allocated.
if(TARGET test_memory)
  target_link_options(test_memory PRIVATE -Wl,--wrap=lockprof_aggregator_new)
endif()
