pkg_check_modules(NCURSES REQUIRED ncursesw)
target_link_libraries(lockprof_core PRIVATE ${NCURSES_LINK_LIBRARIES})
# Its flags choose a feature set, which no other file should inherit.
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/screen.c PROPERTIES
                            INCLUDE_DIRECTORIES "${NCURSES_INCLUDE_DIRS}"
                            COMPILE_DEFINITIONS NCURSES_WIDECHAR=1)
