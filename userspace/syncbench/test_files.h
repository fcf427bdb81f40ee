// The files that the tests write to, in a new directory that goes away with them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "userspace/load/workspace.h"
#include "userspace/syncbench/committer.h"

namespace wbt::syncbench {

class TestFiles {
  public:
    // Checks the free space, and fills the files that `plan` rewrites.
    static Result<std::unique_ptr<TestFiles>> create(const std::string& parent, const Plan& plan);
    ~TestFiles();

    // A test that never rewrites a block gets a new file each time. The result lasts until the next call.
    Result<Target> target_for(const Test& test);

  private:
    TestFiles(std::unique_ptr<load::Workspace> workspace, std::uint64_t largest_write);

    Result<void> make_file(const std::string& name, FileState state, std::uint64_t bytes);

    std::unique_ptr<load::Workspace> workspace_;
    load::Payload payload_;
    std::vector<std::string> made_;
    Target log_, data_, fresh_;
};

}  // namespace wbt::syncbench
