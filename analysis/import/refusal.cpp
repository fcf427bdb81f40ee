#include "analysis/import/refusal.h"

#include <fmt/core.h>

#include "analysis/base/dates.h"
#include "analysis/base/scanner.h"
#include "analysis/base/text.h"
#include "analysis/trace/reader.h"

namespace wbt {
namespace {

struct OtherKind {
    std::string_view mark, what, remedy;
};

constexpr std::string_view record_it = "to see who waits for the disk, and why, run wbtrace record";
constexpr std::string_view error_log = "give the server's error log";
constexpr std::string_view the_text = "save the log itself, as plain text";
constexpr auto other_kinds = std::to_array<OtherKind>({
    {"%PDF-", "a PDF document", the_text},
    {"\x89PNG", "an image", the_text},
    {"JFIF", "an image", the_text},
    {"<html", "a web page", the_text},
    {"<!DOCTYPE", "a web page", the_text},
    {"LPKSHHRH", "journald's own file", "export it with journalctl --file FILE -o short-iso-precise"},
    {"ustar", "a tar archive", "unpack it first"},
    {"avg-cpu:", "the output of iostat", record_it},
    {"%util", "the output of iostat or sar", record_it},
    {"procs ---", "the output of vmstat", record_it},
    {"load average:", "the output of top", record_it},
    {"Total DISK READ", "the output of iotop", record_it},
    {"blocked for more than", "the kernel's log", record_it},
    {" kernel: ", "the kernel's log", record_it},
    {"] Linux version ", "the kernel's log", record_it},
    {"# Query_time:", "MySQL's slow query log", error_log},
    {"INNODB MONITOR OUTPUT", "InnoDB's status", error_log},
    {"SQL statistics:", "sysbench's summary", "run sysbench with --report-interval=1"},
    {"General statistics:", "sysbench's summary", "run sysbench with --report-interval=1"},
    {"3;fio-", "fio's terse output", "run fio with --output-format=json"},
    {"\"fio version\"", "fio's JSON, cut short or with no finished job", "give all that fio wrote"},
    {"requests per second", "the output of redis-benchmark", "give the server's log"},
    {"micros/op", "the output of db_bench", "give the file LOG in the database's folder"},
});

std::string_view form_of(std::string_view start) {
    if (start.find('\0') != std::string_view::npos) return "binary data";
    const std::string_view text = trim(start);
    if (text.starts_with('{') || text.starts_with("[{") || text.starts_with("[\n"))
        return "JSON of an unknown kind";
    return find_stamp(text.substr(0, 64)) ? "the log of an unknown program" : "text of an unknown kind";
}

}  // namespace

Result<void> require_text(std::string_view start, const std::string& file) {
    for (const std::string_view magic :
         {"\x1f\x8b", "\x28\xb5\x2f\xfd", "\xfd\x37zXZ", "BZh9", "PK\x03\x04", "\x04\x22\x4d\x18"}) {
        if (start.starts_with(magic)) {
            return fail(file + " is compressed, and not just with gzip",
                        "unpack it first, or pipe it in and give - as the file");
        }
    }
    if (looks_like_trace(start)) return fail_usage(file + " is a trace", "give it without --with");
    if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
        return fail(file + " is in UTF-16", "convert it with: iconv -f UTF-16 -t UTF-8");
    }
    if (start.starts_with("{\n  \"schema\": "))
        return fail(file + " is wbtrace's own JSON", "give it to wbtrace compare, or report on its trace");
    return {};
}

Failure refusal_of(std::string_view start, const std::string& file) {
    const auto kind =
        std::ranges::find_if(other_kinds, [&](const OtherKind& one) { return contains(start, one.mark); });
    const bool is_known = kind != other_kinds.end();
    return fail(fmt::format("{} holds no lines of pgbench, sysbench, fio or a known server: it looks like {}",
                            file, is_known ? kind->what : form_of(start)),
                std::string(is_known ? kind->remedy
                                     : "give a server's log, or the output of pgbench, sysbench or fio; "
                                       "docs/logs.md lists the kinds"));
}

}  // namespace wbt
