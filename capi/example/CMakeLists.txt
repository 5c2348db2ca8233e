cmake_minimum_required(VERSION 3.16)
project(shaderlift_example C)
set(CMAKE_C_STANDARD 11)

find_package(shaderlift 0.1 REQUIRED)
find_package(Vulkan REQUIRED)
find_package(glfw3 3.3 REQUIRED)

add_executable(scene main.c scene.c window.c gpu.c)
target_link_libraries(scene PRIVATE shaderlift::vulkan_static Vulkan::Vulkan glfw)
if(UNIX)
  target_link_libraries(scene PRIVATE m)
endif()
