// The container: a magic line and a version, then checksummed, compressed chunks.
#pragma once

#include <cstdint>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>
#include "analysis/trace/event.h"
#include "analysis/trace/metadata.h"

namespace wbt::stored {

constexpr std::string_view magic{"\x89wbtrace\r\n\x1a\n"};
constexpr std::uint32_t format_version = 1;
constexpr std::size_t largest_chunk = 32 << 20;  // before compression

enum class ChunkKind : std::uint32_t { metadata = 1, events = 2, end = 3 };

struct Chunk {
    ChunkKind kind;
    std::string content;
};

std::string frame_preamble();
std::string frame_chunk(ChunkKind kind, std::string_view content);

// The format version of a file that starts with the magic.
std::optional<std::uint32_t> read_preamble(std::FILE* file);

// The next whole chunk, or nothing at the end. Adds the bytes that it had to pass over to `skipped`.
std::optional<Chunk> read_chunk(std::FILE* file, std::uint64_t& skipped);

// Turns the content of chunks back into values. Traces come from strangers, so all is checked here:
// the analysis may rely on non-null references, sane times and durations, and finite numbers.
std::optional<Metadata> decode_metadata(std::string_view content);

// Gives `sink` the events up to the first malformed one, and says whether it reached the end.
// No event may be earlier than `clock`, which advances with them.
bool decode_events(std::string_view content, Micros& clock, const EventSink& sink);

}  // namespace wbt::stored
