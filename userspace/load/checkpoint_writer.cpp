#include "userspace/load/checkpoint_writer.h"

#include <fcntl.h>

#include <optional>
#include <vector>

namespace wbt::load {
namespace {

class InPlaceWriter final : public CheckpointWriter {
  public:
    InPlaceWriter(const LoadOptions& options, SharedState& shared, std::vector<LoadFile> files)
        : CheckpointWriter(options, shared), files_(std::move(files)), touched_(files_.size()) {}

    Result<void> write_page(std::uint64_t page) override {
        const FileRange range = range_of_page(options_.data, page);
        touched_[range.file] = true;
        return paced_write(range);
    }

    Result<void> finish_writing() override { return pacer().finish(); }

    // Clients that evict pages leave their files for the checkpointer to sync.
    Result<void> sync() override {
        for (std::size_t number = 0; number < files_.size(); ++number) {
            if (!touched_[number] && !options_.data.evicts() && options_.data.left_dirty == 0) continue;
            WBT_CHECK(files_[number].sync(options_.checkpoint.final_sync()));
            touched_[number] = false;
        }
        return {};
    }

  private:
    const LoadFile& file(std::uint64_t number) const override { return files_[number]; }

    std::vector<LoadFile> files_;
    std::vector<bool> touched_;
};

// Like a memtable flush: each file is synced when it is full, and the set replaces the previous one.
class NewFileWriter final : public CheckpointWriter {
  public:
    NewFileWriter(const LoadOptions& options, SharedState& shared, const Workspace& workspace)
        : CheckpointWriter(options, shared), workspace_(workspace) {}

    Result<void> write_page(std::uint64_t /*page*/) override {
        if (file_ && buffered_.end() == full_size()) {
            WBT_CHECK(finish_writing());
            WBT_CHECK(close_file());
        }
        if (!file_) WBT_CHECK(create_file());
        buffered_.length += data_page_size;
        return buffered_.length >= pacer().append_size() ? write_buffer() : Result<void>();
    }

    Result<void> finish_writing() override {
        if (buffered_.length > 0) WBT_CHECK(write_buffer());
        return pacer().finish();
    }

    Result<void> sync() override {
        if (!file_) return {};
        WBT_CHECK(close_file());
        WBT_CHECK(workspace_.sync_directory());
        while (oldest_file_ < first_new_file_) workspace_.remove(FileKind::table, oldest_file_++);
        first_new_file_ = buffered_.file;
        return {};
    }

  private:
    const LoadFile& file(std::uint64_t /*number*/) const override { return *file_; }

    std::uint64_t full_size() const {
        const DataOptions& data = options_.data;
        return data.size_of_file(data.listed.empty() ? 0 : buffered_.file - first_new_file_);
    }

    Result<void> create_file() {
        const int flags = O_CREAT | (options_.direct_data() ? O_DIRECT : 0);
        WBT_TRY(created, workspace_.open(FileKind::table, buffered_.file, flags));
        file_ = std::move(created);
        // RocksDB preallocates too, and also carries on where it cannot.
        std::ignore = file_->allocate(full_size(), FALLOC_FL_KEEP_SIZE);
        return {};
    }

    Result<void> write_buffer() {
        return paced_write(std::exchange(buffered_, {buffered_.file, buffered_.end(), 0}));
    }

    Result<void> close_file() {
        WBT_CHECK(file_->sync(options_.checkpoint.final_sync()));
        file_.reset();
        buffered_ = {.file = buffered_.file + 1};
        return {};
    }

    const Workspace& workspace_;
    std::optional<LoadFile> file_;
    FileRange buffered_;
    std::uint64_t oldest_file_ = 0, first_new_file_ = 0;
};

}  // namespace

CheckpointWriter::CheckpointWriter(const LoadOptions& options, SharedState& shared)
    : options_(options),
      pacer_(make_pacer(options.checkpoint, [this, &shared](const FileRange& range, unsigned flags) {
          // Direct writes leave nothing in the page cache, and neither database makes the call then.
          if (options_.direct_data()) return Result<void>();
          if (options_.checkpoint.windowed() && options_.checkpoint.yields &&
              (flags & SYNC_FILE_RANGE_WAIT_AFTER) == 0)
              shared.await_open_commits();
          return file(range.file).sync_range(range.offset, range.length, flags);
      })) {}

Result<void> CheckpointWriter::leave_dirty(std::uint64_t page) {
    const FileRange range = range_of_page(options_.data, page);
    return file(range.file).write(payload_, range.offset, range.length);
}

Result<void> CheckpointWriter::paced_write(const FileRange& range) {
    WBT_CHECK(pacer_->before_write(range.length));
    WBT_CHECK(file(range.file).write(payload_, range.offset, range.length, pacer_->write_flags()));
    return pacer_->after_write(range);
}

Result<std::unique_ptr<CheckpointWriter>> CheckpointWriter::open(const LoadOptions& options,
                                                                 const Workspace& workspace,
                                                                 SharedState& shared) {
    if (options.data.layout == DataLayout::new_files)
        return std::make_unique<NewFileWriter>(options, shared, workspace);
    WBT_TRY(files, workspace.open_data_files(options));
    return std::make_unique<InPlaceWriter>(options, shared, std::move(files));
}

}  // namespace wbt::load
