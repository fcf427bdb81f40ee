#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

namespace wbt {

// A test with a temporary directory, `root`.
class Folder : public testing::Test {
  protected:
    void SetUp() override {
        std::string name = std::filesystem::temp_directory_path() / "wbtrace-XXXXXX";
        ASSERT_NE(mkdtemp(name.data()), nullptr);
        root = std::filesystem::canonical(name);
    }
    void TearDown() override { std::filesystem::remove_all(root); }

    void write(const std::string& path, const std::string& content = "") const {
        std::filesystem::create_directories((root / path).parent_path());
        std::ofstream(root / path) << content;
    }

    std::filesystem::path root;
};

}  // namespace wbt
