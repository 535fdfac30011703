# Builds for 64-bit Arm on another processor, and runs the tests under qemu. Use it through its preset.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(TOKENMILL_DEBIAN_ARCH arm64)

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH repository)
set(tools ${repository}/build/cross-tools)
if(NOT EXISTS ${tools}/complete)
  message(STATUS "Unpacking a cross compiler and qemu into ${tools}")
  execute_process(
    COMMAND sh ${repository}/scripts/unpack_packages.sh --programs ${tools} g++-aarch64-linux-gnu qemu-user
    COMMAND_ERROR_IS_FATAL ANY)
  file(TOUCH ${tools}/complete)
endif()
# The cross compiler's C library has no modules for iconv.
set(libc ${repository}/build/cross-libc)
if(NOT EXISTS ${libc}/complete)
  execute_process(COMMAND sh ${repository}/scripts/unpack_packages.sh --arch arm64 ${libc} libc6
                  COMMAND_ERROR_IS_FATAL ANY)
  file(TOUCH ${libc}/complete)
endif()

# Whatever was installed already was not unpacked.
find_program(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++ HINTS ${tools}/usr/bin REQUIRED)
find_program(qemu qemu-aarch64 HINTS ${tools}/usr/bin REQUIRED)
if(EXISTS ${tools}/usr/aarch64-linux-gnu/lib/libc.so)
  set(CMAKE_SYSROOT ${tools})
endif()
set(CMAKE_CROSSCOMPILING_EMULATOR ${qemu} -L ${CMAKE_SYSROOT}/usr/aarch64-linux-gnu
                                  -E GCONV_PATH=${libc}/usr/lib/aarch64-linux-gnu/gconv)
file(WRITE ${CMAKE_BINARY_DIR}/emulator.txt "${CMAKE_CROSSCOMPILING_EMULATOR}")

set(CMAKE_FIND_ROOT_PATH ${TOKENMILL_UNPACK_DIR})
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
