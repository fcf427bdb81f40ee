// Reads the input as a trace, analyses it, and renders the report in every format, redacted and not.

#include "analysis/output/formats.h"
#include "analysis/redaction/redact.h"
#include "analysis/report/builder.h"
#include "analysis/trace/framing.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

namespace {

wbt::TraceReader::File file_of(const std::uint8_t* data, std::size_t size) {
    return {fmemopen(const_cast<std::uint8_t*>(data), size, "r"), std::fclose};
}

}  // namespace

// Checksums would stop nearly every mutation at the door, so most are made inside a chunk.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room,
                                               unsigned seed) {
    using namespace wbt::stored;
    std::vector<Chunk> chunks;
    std::uint64_t skipped = 0;
    if (const auto file = file_of(data, size); seed % 8 != 0 && file && read_preamble(file.get())) {
        while (auto chunk = read_chunk(file.get(), skipped)) chunks.push_back(std::move(*chunk));
    }
    if (chunks.empty()) return LLVMFuzzerMutate(data, size, room);

    std::string& content = chunks[seed / 8 % chunks.size()].content;
    const std::size_t length = content.size();
    content.resize(length + 64);
    content.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(content.data()), length, content.size()));
    std::string trace = frame_preamble();
    for (const Chunk& chunk : chunks) trace += frame_chunk(chunk.kind, chunk.content);
    return trace.copy(reinterpret_cast<char*>(data), room);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace wbt;
    auto file = file_of(data, size);
    if (!file) return 0;
    auto reader = TraceReader::open(std::move(file), "input");
    if (!reader) return 0;
    ReportBuilder builder(reader->metadata(),
                          {.on_interval = [](const Interval& each) { progress_line(each, {}); }});
    const Report report = builder.finish(reader->read([&](const Event& event) { builder.add(event); }));
    for (const Report& shown : {report, redact(report)}) {
        for (const std::string& format : names_of(Format{}))
            std::ignore = write_report(shown, *enum_named<Format>(format), {},
                                       [](std::string_view) { return Result<void>(); });
    }
    return 0;
}
