#pragma once

#include <string>

namespace wbt {

// /proc/self/mountinfo. In a chroot to a plain directory the kernel leaves out the mount that holds the root;
// this has it too, where we have the privileges to look it up.
std::string read_mountinfo();

}  // namespace wbt
