ctrecon_add_tests(phantom_tests phantom_test.cpp)
target_compile_definitions(phantom_tests PRIVATE CTRECON_DATA="${PROJECT_SOURCE_DIR}/data")
