#include "analysis/import/gunzip.h"

#include <fmt/core.h>
#define ZLIB_CONST
#include <zlib.h>

#include "analysis/base/units.h"

namespace wbt {
namespace {

// Logs shrink 10 to 50 times, and a file that is made to fill memory 1,000 times.
constexpr std::size_t most_growth = 200, free_growth = 64 * mib;
constexpr std::size_t piece_size = 256 * kib;
constexpr int gzip_format = MAX_WBITS + 16;

}  // namespace

Gunzip::Gunzip(std::string file) : file_(std::move(file)), stream_(std::make_unique<z_stream>()) {
    inflateInit2(stream_.get(), gzip_format);
}

Gunzip::~Gunzip() {
    inflateEnd(stream_.get());
}

Result<void> Gunzip::read(std::string_view bytes, const std::function<Result<void>(std::string_view)>& sink) {
    std::string piece(piece_size, '\0');
    z_stream& stream = *stream_;
    do {
        if (std::exchange(at_end_, false)) inflateReset(&stream);
        const std::size_t offered = std::min(bytes.size(), piece_size);
        stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
        stream.avail_in = static_cast<uInt>(offered);
        stream.next_out = reinterpret_cast<Bytef*>(piece.data());
        stream.avail_out = piece_size;
        const int status = inflate(&stream, Z_NO_FLUSH);
        if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
            return fail(file_ + " is a damaged gzip file", "zcat may save its start; give - as the file");
        at_end_ = status == Z_STREAM_END;
        bytes.remove_prefix(offered - stream.avail_in);
        packed_ += offered - stream.avail_in;
        unpacked_ += piece_size - stream.avail_out;
        if (unpacked_ > free_growth + most_growth * packed_) {
            return fail(fmt::format("{} unpacks to over {} times its size", file_, most_growth),
                        "if it is a log, pipe it in through zcat and give - as the file");
        }
        WBT_CHECK(sink({piece.data(), piece_size - stream.avail_out}));
    } while (!bytes.empty() || (stream.avail_out == 0 && !at_end_));
    return {};
}

Result<void> Gunzip::finish() const {
    if (at_end_) return {};
    return fail(file_ + " is a gzip file that is cut short", "zcat saves its start; give - as the file");
}

}  // namespace wbt
