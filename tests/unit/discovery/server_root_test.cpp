#include "userspace/servers/server_root.h"

#include "tests/unit/discovery/folder.h"

namespace wbt {
namespace {

using ServerFiles = Folder;

TEST_F(ServerFiles, APathLeadsWhereTheKernelWouldLeadIt) {
    write("data/plain");
    write("other/deep/file");
    std::filesystem::create_symlink("../other/deep", root / "data/relative");
    std::filesystem::create_symlink(root / "data/relative/file", root / "data/absolute");
    const ServerRoot server = ServerRoot::ours(root / "data");
    const std::vector<std::string> paths{".",         "",
                                         "/",         "plain",
                                         "relative/", "relative/../deep/./file",
                                         "absolute",  "/../.." + root.string() + "//other"};
    for (const std::string& path : paths)
        EXPECT_TRUE(is_same_file(path_to(server.find(path)), root / "data" / path)) << path;
}

TEST_F(ServerFiles, APathThatLeadsNowhereFindsNothing) {
    write("data/plain");
    std::filesystem::create_symlink("loop", root / "data/loop");
    std::filesystem::create_symlink("missing", root / "data/dangling");
    const ServerRoot server = ServerRoot::ours(root / "data");
    for (const char* path : {"loop", "dangling", "missing/..", "plain/..", "plain/"})
        EXPECT_FALSE(server.find(path)) << path;
}

}  // namespace
}  // namespace wbt
