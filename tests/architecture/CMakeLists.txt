add_test(NAME architecture COMMAND ${CTRECON_PYTHON} -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
