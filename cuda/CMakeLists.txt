target_sources(ctrecon PRIVATE absent.cpp)
