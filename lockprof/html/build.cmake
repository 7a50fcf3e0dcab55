# The pages carry Chart.js and its licence, so both go into the command. See assets.c.
find_file(LOCKPROF_CHART_JS chart.min.js PATH_SUFFIXES share/javascript/chart.js
          DOC "Chart.js 3, as one script")
find_file(LOCKPROF_CHART_JS_LICENCE copyright PATH_SUFFIXES share/doc/libjs-chart.js
          NO_SYSTEM_ENVIRONMENT_PATH DOC "The licence of Chart.js")
if(NOT LOCKPROF_CHART_JS OR NOT LOCKPROF_CHART_JS_LICENCE)
  message(FATAL_ERROR "Chart.js 3 or its licence was not found. Install libjs-chart.js, or name "
                      "the files with -DLOCKPROF_CHART_JS and -DLOCKPROF_CHART_JS_LICENCE.")
endif()

file(GLOB web_files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/web/*)
set_property(SOURCE ${CMAKE_CURRENT_LIST_DIR}/assets.c PROPERTY OBJECT_DEPENDS
             ${web_files} ${LOCKPROF_CHART_JS} ${LOCKPROF_CHART_JS_LICENCE})
set_property(SOURCE ${CMAKE_CURRENT_LIST_DIR}/assets.c PROPERTY COMPILE_DEFINITIONS
             WEB_DIR="${CMAKE_CURRENT_LIST_DIR}/web" CHART_JS="${LOCKPROF_CHART_JS}"
             CHART_JS_LICENCE="${LOCKPROF_CHART_JS_LICENCE}")
