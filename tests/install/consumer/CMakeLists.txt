# Somebody else's project, which uses an installed lazytensor.
cmake_minimum_required(VERSION 3.16)
project(consumer C)
find_package(lazytensor 0.1 REQUIRED)
add_executable(train train.c)
target_link_libraries(train PRIVATE lazytensor::lazytensor m)
