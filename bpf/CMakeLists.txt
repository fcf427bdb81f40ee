wbtrace_outside(libbpf libbpf>=1.0)
find_program(BPF_CLANG clang REQUIRED)
# Ubuntu's /usr/sbin/bpftool is a wrapper that refuses to run unless the tools match the running kernel.
file(GLOB ubuntu_tools /usr/lib/linux-tools/*)
find_program(BPFTOOL bpftool HINTS ${ubuntu_tools} PATHS /usr/sbin REQUIRED)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(native_arch arm64)
else()
  set(native_arch x86)
endif()
set(BPF_ARCH ${native_arch} CACHE STRING "The architecture that the BPF programs are for: x86 or arm64")

# wbtrace_bpf(NAME SOURCE...): the sources as one object, embedded in NAME.skel.h, which the target
# wbt_NAME_skeleton provides. Call it in the folder that includes the header. It needs no kernel BTF.
# Before Linux 6.3 the verifier refuses a struct with a byte that was never written, and an initializer skips
# the padding that the compiler adds. So that is an error, and structs spell theirs out.
function(wbtrace_bpf name)
  set(out ${CMAKE_CURRENT_BINARY_DIR}/skeleton)
  file(MAKE_DIRECTORY ${out})
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM stem)
    add_custom_command(
      OUTPUT ${out}/${stem}.o DEPENDS ${source} DEPFILE ${out}/${stem}.d
      COMMAND ${BPF_CLANG} -target bpf -mcpu=v3 -O2 -g -Wall $<$<BOOL:${WBTRACE_WERROR}>:-Werror>
              -Werror=padded -Werror=uninitialized
              -D__TARGET_ARCH_${BPF_ARCH} -I${PROJECT_SOURCE_DIR}
              -idirafter ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
              -MD -MF ${out}/${stem}.d -c ${source} -o ${out}/${stem}.o
      COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND objects ${out}/${stem}.o)
  endforeach()
  add_custom_command(
    OUTPUT ${out}/${name}.skel.h DEPENDS ${objects}
    COMMAND ${BPFTOOL} gen object ${out}/${name}.linked.o ${objects}
    COMMAND ${BPFTOOL} gen skeleton ${out}/${name}.linked.o name ${name}_bpf > ${out}/${name}.partial
    COMMAND ${CMAKE_COMMAND} -E rename ${out}/${name}.partial ${out}/${name}.skel.h
    VERBATIM)
  add_custom_target(wbt_${name}_generated DEPENDS ${out}/${name}.skel.h)
  add_library(wbt_${name}_skeleton INTERFACE)
  add_dependencies(wbt_${name}_skeleton wbt_${name}_generated)
  target_include_directories(wbt_${name}_skeleton SYSTEM INTERFACE ${out})
  target_link_libraries(wbt_${name}_skeleton INTERFACE outside::libbpf)
endfunction()
