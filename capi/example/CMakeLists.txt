cmake_minimum_required(VERSION 3.16)
project(shaderlift_example C)
set(CMAKE_C_STANDARD 11)

find_package(shaderlift 0.1 REQUIRED)
find_package(Vulkan REQUIRED)
add_library(gpu OBJECT gpu.c)
target_link_libraries(gpu PUBLIC Vulkan::Vulkan)

add_executable(host host.c)
target_link_libraries(host PRIVATE gpu shaderlift::runtime_static)

# The same host, which also translates a shader that its library lacks.
add_executable(translating_host host.c)
target_compile_definitions(translating_host PRIVATE TRANSLATES)
target_link_libraries(translating_host PRIVATE gpu shaderlift::translator)
