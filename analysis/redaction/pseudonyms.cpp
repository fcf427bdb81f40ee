#include "analysis/redaction/pseudonyms.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "analysis/base/text.h"

namespace wbt {
namespace {

constexpr std::string_view common_programs =
    " postgres postmaster pgbench psql pg_dump pg_restore pg_basebackup pg_receivewal pg_test_fsync "
    "pgbackrest"
    " mysqld mariadbd mongod etcd redis-server sqlite3 db_bench sysbench fio dd cp mv rm cat tar rsync gzip"
    " zstd sync fstrim fsfreeze mount umount sh bash java python python3 perl node dockerd containerd kubelet"
    " systemd systemd-journal rsyslogd logrotate dpkg wbtrace wbt-checkpoint wbt-clients ";

// What follows these is a number or a device.
constexpr std::string_view kernel_threads =
    " kworker/ jbd2/ kswapd kcompactd xfsaild/ xfs- btrfs-transacti btrfs-cleaner dmcrypt_write/ iou-wrk- ";

// Below these, PostgreSQL names its files by number.
constexpr std::string_view database_folders =
    " base global pg_wal pg_xlog pg_xact pg_clog pg_multixact pg_subtrans pg_commit_ts pg_tblspc pg_twophase"
    " pg_serial pg_notify pg_logical pgsql_tmp ";

constexpr std::string_view common_components =
    " . .. ... dev mapper var lib log run srv mnt opt tmp usr local home data main sys fs cgroup block queue "
    "proc"
    " postgresql pgsql pgdata mysql etcd docker overlay2 containerd journal wal snap member db system.slice"
    " user.slice kubepods.slice postgresql.service postgresql.conf postmaster.pid pg_control pg_filenode.map"
    " pg_internal.init pg_stat pg_stat_tmp pg_replslot archive_status members offsets snapshots mappings"
    " replorigin_checkpoint ibdata1 ib_logfile0 ib_logfile1 ";

constexpr std::string_view common_extensions =
    " .log .sst .wal .db .ibd .wt .rdb .aof .tmp .tar .gz .zst .csv .json .txt .wbt .img .ready .done "
    ".partial"
    " .service .scope .slice ";

bool lists(std::string_view words, std::string_view word) {
    return word.find(' ') == std::string_view::npos &&
           words.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

bool made_of(std::string_view word, std::string_view letters) {
    return !word.empty() && word.find_first_not_of(letters) == std::string_view::npos;
}

// "16397", "16397.1", "16397_fsm", "t3_16397", a log segment, or a temporary file.
bool is_numbered_file(std::string_view word) {
    for (const std::string_view lead : {"xlogtemp", "pgsql_tmp", "t"}) {
        if (word.starts_with(lead)) word.remove_prefix(lead.size());
    }
    for (const std::string_view fork : {"_fsm", "_vm", "_init"}) {
        if (word.ends_with(fork)) word.remove_suffix(fork.size());
    }
    return made_of(word, "0123456789._") || (word.size() >= 4 && made_of(word, "0123456789ABCDEF"));
}

// "sda2", "nvme0n1p1", "dm-3"
bool is_device(std::string_view word) {
    for (const std::string_view lead : {"sd", "vd", "xvd"}) {
        if (word.starts_with(lead) && word.size() > lead.size()) {
            const std::string_view partition = word.substr(lead.size() + 1);
            if (partition.empty() || made_of(partition, "0123456789")) return true;
        }
    }
    return std::ranges::any_of(split("nvme loop dm- md nbd rbd mmcblk zram pmem", ' '), [&](auto lead) {
        return word.starts_with(lead) && made_of(word.substr(lead.size()), "0123456789np");
    });
}

bool is_word_letter(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

// The path that a sentence seems to have at its start, without the punctuation after it.
std::string_view leading_path(std::string_view text) {
    text = text.substr(0, text.find_first_of(" ,;:'\")]"));
    return text.ends_with('.') ? text.substr(0, text.size() - 1) : text;
}

}  // namespace

bool is_common_program(std::string_view comm) {
    return lists(common_programs, comm) ||
           std::ranges::any_of(split(kernel_threads, ' '), [&](auto lead) { return comm.starts_with(lead); });
}

std::string Pseudonyms::name(std::string_view kind, std::string_view name) {
    if (name.empty()) return {};
    auto& names = by_kind_[std::string(kind)];
    const auto entry =
        names.try_emplace(std::string(name), fmt::format("{}{}", kind, names.size() + 1)).first;
    // A part of a path can be a common word, which is better left alone in a sentence.
    if (kind != "name") remember(name, entry->second);
    return entry->second;
}

std::string Pseudonyms::component(std::string_view word, bool in_database) {
    if (word.empty() || lists(common_components, word) || lists(database_folders, word) || is_device(word) ||
        (in_database && is_numbered_file(word)) ||
        (word.starts_with("PG_") && is_numbered_file(word.substr(3)))) {
        return std::string(word);
    }
    const std::size_t dot = word.rfind('.');
    if (dot == 0 || dot == std::string_view::npos || !lists(common_extensions, word.substr(dot))) {
        return name("name", word);
    }
    const std::string_view stem = word.substr(0, dot);
    return (in_database && is_numbered_file(stem) ? std::string(stem) : name("name", stem)) +
           std::string(word.substr(dot));
}

std::string Pseudonyms::path(std::string_view path) {
    std::string hidden;
    bool in_database = false;
    for (std::size_t at = 0; at < path.size();) {
        const std::string_view word = path.substr(at, path.find('/', at) - at);
        hidden += component(word, in_database);
        in_database = in_database || lists(database_folders, word) || word.starts_with("PG_");
        at += word.size() + 1;
        if (at <= path.size()) hidden += '/';
    }
    remember(path, hidden);
    return hidden;
}

std::string Pseudonyms::program(std::string_view comm) {
    return is_common_program(comm) ? std::string(comm) : name("program", comm);
}

void Pseudonyms::remember(std::string_view name, const std::string& pseudonym) {
    if (name == pseudonym || !replacements_.emplace(name, pseudonym).second) return;
    replacements_.emplace(printable(name), pseudonym);
}

std::string Pseudonyms::text(std::string_view text) {
    std::string hidden;
    for (std::size_t at = 0; at < text.size();) {
        const std::string_view rest = text.substr(at);
        const bool inside_word = at > 0 && is_word_letter(text[at - 1]);
        if (!inside_word && rest[0] == '/') path(leading_path(rest));
        // Of the names that `rest` starts with, the longest sorts last.
        const std::pair<const std::string, std::string>* longest = nullptr;
        for (auto entry = replacements_.lower_bound(rest.substr(0, 1));
             !inside_word && entry != replacements_.end() && entry->first <= rest; ++entry) {
            const std::size_t length = entry->first.size();
            if (rest.starts_with(entry->first) && (length == rest.size() || !is_word_letter(rest[length]))) {
                longest = &*entry;
            }
        }
        hidden += longest ? std::string_view(longest->second) : rest.substr(0, 1);
        at += longest ? longest->first.size() : 1;
    }
    return hidden;
}

}  // namespace wbt
