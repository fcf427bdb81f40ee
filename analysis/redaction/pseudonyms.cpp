#include "analysis/redaction/pseudonyms.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/base/scanner.h"
#include "analysis/base/text.h"
#include "analysis/servers/profile.h"

namespace wbt {
namespace {

// The servers' profiles add to these lists.
constexpr std::string_view common_programs =
    "pgbench mysqld mariadbd mongod etcd redis-server sqlite3 db_bench sysbench fio dd cp mv rm cat tar "
    "rsync gzip zstd sync fstrim fsfreeze mount umount dockerd containerd kubelet systemd systemd-journal "
    "rsyslogd logrotate dpkg wbtrace btrfs-transacti btrfs-cleaner";
constexpr std::string_view interpreters = "sh bash java python python3 perl node";

// What follows these is made of numbers, devices and the names of work queues, which can hold a volume's.
constexpr std::string_view kernel_threads =
    "kworker/ jbd2/ kswapd kcompactd xfsaild/ xfs- dmcrypt_write/ iou-wrk-";
constexpr std::string_view work_queue_words =
    "dm flush events writeback kblockd kcryptd xfs btrfs ext4 buf cil conv log sync";

constexpr std::string_view common_components =
    ". .. ... OTHER_DISK snapshot.db dev mapper var lib log run srv mnt opt tmp usr local home data main sys "
    "fs cgroup block queue "
    "proc mysql etcd docker overlay2 containerd journal wal snap member db system.slice user.slice "
    "kubepods.slice ibdata1 ib_logfile0 ib_logfile1 ext2 ext3 ext4 xfs btrfs f2fs bcachefs zfs tmpfs overlay "
    "nfs nfs4 ceph cifs 9p virtiofs fuse fuseblk vfat exfat ntfs3 gfs2 ocfs2 lustre jfs nilfs2 ramfs linear "
    "raid0 raid1 raid4 raid5 raid6 raid10";
constexpr std::string_view common_extensions =
    ".log .sst .wal .db .ibd .wt .rdb .aof .tmp .tar .gz .zst .csv .json .txt .wbt .img .ready .done "
    ".partial .service .scope .slice";

constexpr std::string_view units = "b k m g kb mb gb tb kib mib gib us ms s min h d %";
constexpr std::string_view common_values =
    "on off true false yes no fsync fdatasync open_sync open_datasync stall signal exit";
constexpr std::string_view options_with_fixed_values =
    "data errors discard compress compress-force space_cache dax fsync jqfmt proto sec xino";

bool any_lists(std::string_view ProfileWords::*list, std::string_view word) {
    return std::ranges::any_of(all_profiles(), [&](const Profile* one) { return lists(one->*list, word); });
}

bool is_numbered_file(std::string_view word) {
    return std::ranges::any_of(all_profiles(),
                               [&](const Profile* one) { return one->is_numbered_file(word); });
}

// "256kB", "0.9", "on", "immediate force": words that cannot be a name.
bool is_plain_value(std::string_view value) {
    std::string words = to_lower(value);
    std::ranges::replace(words, ',', ' ');
    return std::ranges::all_of(split(words, ' '), [](std::string_view word) {
        if (std::ranges::count(word, '.') > 1) return false;  // an address
        const std::string_view unit =
            word.substr(std::min(word.find_first_not_of("-+0123456789.e"), word.size()));
        return unit.empty() || lists(units, unit) || lists(common_values, word) ||
               any_lists(&ProfileWords::public_values, word);
    });
}

// "sda2", "sdaa", "nvme0n1p1", "dm-3"
bool is_device(std::string_view word) {
    for (const std::string_view lead : {"sd", "vd", "xvd"}) {
        const std::size_t letters = word.find_last_not_of("0123456789") + 1 - lead.size();
        if (word.starts_with(lead) && (letters == 1 || letters == 2)) return true;
    }
    return std::ranges::any_of(
        split("nvme loop dm- md nbd rbd mmcblk zram pmem drbd bcache zd nullb", ' '), [&](auto lead) {
            return word.starts_with(lead) && made_of(word.substr(lead.size()), "0123456789np");
        });
}

bool is_word_letter(char letter) {
    return is_letter(letter) || is_digit(letter) || letter == '_';
}

// The path that a sentence seems to have at its start, without the punctuation after it. A folder's name can
// hold anything, so it runs to the last slash before the next path or clause.
std::string_view leading_path(std::string_view text) {
    const std::size_t name = text.substr(0, std::min(text.find(" /"), text.find(": "))).rfind('/');
    text = text.substr(0, text.find_first_of(" ,;:'\")]", name));
    return text.ends_with('.') ? text.substr(0, text.size() - 1) : text;
}

}  // namespace

bool has_public_code(std::string_view comm) {
    return lists(common_programs, comm) || any_lists(&ProfileWords::public_programs, comm);
}

std::string Pseudonyms::name(std::string_view kind, std::string_view name) {
    if (name.empty()) return {};
    auto& names = by_kind_[std::string(kind)];
    const auto entry =
        names.try_emplace(std::string(name), fmt::format("{}{}", kind, names.size() + 1)).first;
    // A table or a part of a path can be a common word, and no sentence cites one alone.
    if (kind != "name" && kind != "table") remember(name, entry->second);
    return entry->second;
}

std::string Pseudonyms::component(std::string_view word, bool in_database) {
    if (word.empty() || lists(common_components, word) || any_lists(&ProfileWords::public_files, word) ||
        any_lists(&ProfileWords::numbered_folders, word) || (in_database && is_numbered_file(word))) {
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
        in_database = in_database || any_lists(&ProfileWords::numbered_folders,
                                               word.substr(0, word.find_first_of("0123456789")));
        // Anywhere else, "sdks" or "vdev" is somebody's folder.
        const bool names_device = word == path || hidden == "/dev/" || hidden.ends_with("/block/");
        hidden += names_device && is_device(word) ? std::string(word) : component(word, in_database);
        at += word.size() + 1;
        if (at <= path.size()) hidden += '/';
    }
    remember(path, hidden);
    return hidden;
}

std::string Pseudonyms::program(std::string_view comm) {
    if (has_public_code(comm) || lists(interpreters, comm)) return std::string(comm);
    const std::vector<std::string_view> leads = split(kernel_threads, ' ');
    const auto lead =
        std::ranges::find_if(leads, [&](std::string_view one) { return comm.starts_with(one); });
    if (lead == leads.end()) return name("program", comm);
    std::string hidden(*lead);
    for (std::size_t at = lead->size(); at < comm.size();) {
        const std::string_view word = comm.substr(at, comm.find_first_of("-+/", at) - at);
        const bool known =
            made_of(word, "0123456789:uHR") || is_device(word) || lists(work_queue_words, word);
        hidden += known ? std::string(word) : name("name", word);
        hidden += comm.substr(at + word.size(), 1);
        at += word.size() + 1;
    }
    remember(comm, hidden);
    return hidden;
}

std::string Pseudonyms::host(std::string_view hostname) {
    const std::string hidden = name("host", hostname);
    remember(hostname.substr(0, hostname.find('.')), hidden);
    return hidden;
}

std::string Pseudonyms::layer(std::string_view layer) {
    const std::size_t open = layer.find(" (");
    if (open == std::string_view::npos || !layer.ends_with(')')) return path(layer);
    const std::string device = path(layer.substr(0, open));
    return fmt::format("{} ({})", device, path(layer.substr(open + 2, layer.size() - open - 3)));
}

std::string Pseudonyms::mount_options(std::string_view options) {
    std::string hidden;
    for (const std::string_view option : split(options, ',')) {
        const std::string_view key = option.substr(0, option.find('='));
        const std::string_view given = option.substr(std::min(key.size() + 1, option.size()));
        hidden += hidden.empty() ? "" : ",";
        hidden += is_plain_value(given) || lists(options_with_fixed_values, key)
                      ? std::string(option)
                      : std::string(key) + '=' + path(given);
    }
    return hidden;
}

std::string Pseudonyms::value(std::string_view value) {
    return is_plain_value(value)  ? std::string(value)
           : contains(value, "/") ? path(value)
                                  : name("value", value);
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
        if (const std::string_view speaker = rest.substr(0, rest.find(": "));
            !inside_word && at > 0 && speaker != rest && text[at - 1] == ' ' &&
            any_lists(&ProfileWords::public_programs, speaker))
            return hidden + fmt::format("{}: (left out)", speaker);
        if (const std::string_view folder = rest.substr(0, rest.find('/'));
            !inside_word && folder != rest &&
            (folder.empty() || any_lists(&ProfileWords::numbered_folders, folder)))
            path(leading_path(rest));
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
