# wbtrace_embed(TARGET NAME FILE...): defines `const std::string_view wbt::assets::NAME` as the files' text.
function(wbtrace_embed target name)
  set(text "")
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} content)
    # A page is one file, so a browser must not look for a source map beside it.
    string(REGEX REPLACE "/[/*]# sourceMappingURL=[^\n]*" "" content "${content}")
    string(APPEND text "${content}")
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include <string_view>
namespace wbt::assets {
using std::operator""sv;
extern const std::string_view @name@ = R"wbtrace_asset(@text@)wbtrace_asset"sv;
}
]])
  target_sources(${target} PRIVATE ${source})
endfunction()
