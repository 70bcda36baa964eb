add_subdirectory(oracle)
add_subdirectory(stand_in)
add_subdirectory(unit)
