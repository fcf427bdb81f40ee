#include "analysis/trace/metadata.h"

#include "analysis/base/text.h"

namespace wbt {
namespace {

// Any other first word of a name is a server's.
constexpr std::string_view own_prefixes = "vm disk machine logs watch";

struct Flag {
    std::string_view word;  // it is listed, with this value, only when it is `listed_when`
    bool listed_when = true;
};

// Calls `bind` with the name and the member of each setting that has a member to itself.
void each_member(auto& metadata, auto bind) {
    bind("vm.dirty_background_bytes", metadata.dirty.background_bytes);
    bind("vm.dirty_background_ratio", metadata.dirty.background_ratio);
    bind("vm.dirty_bytes", metadata.dirty.bytes);
    bind("vm.dirty_ratio", metadata.dirty.ratio);
    bind("vm.dirty_expire_centisecs", metadata.dirty.expire_centisecs);
    bind("vm.dirty_writeback_centisecs", metadata.dirty.writeback_centisecs);
    bind("machine.io_limit", metadata.io_limit);
    bind("logs.checkpoints", metadata.checkpoints_known, Flag{"known"});
    for (auto& disk : metadata.disks) {
        bind("disk." + disk.name + ".nr_requests", disk.nr_requests);
        bind("disk." + disk.name + ".max_sectors_kb", disk.max_sectors_kb);
        bind("disk." + disk.name + ".wbt_lat_usec", disk.wbt_lat_usec);
        bind("disk." + disk.name + ".max_ratio", disk.max_ratio);
        bind("disk." + disk.name + ".strict_limit", disk.strict_limit);
    }
    for (auto& [name, server] : metadata.servers) {
        bind(name + ".version", server.version);
        bind(name + ".data_directory", server.data_directory);
        bind(name + ".configuration", server.settings_known, Flag{"unread", false});
        bind(name + ".log_waits", server.counts_log_waits, Flag{"counted"});
        bind(name + ".log", server.follows_log, Flag{"followed"});
        bind(name + ".found", server.is_subject, Flag{"unasked", false});
        bind(name + ".pid", server.pid);
    }
}

}  // namespace

Settings shown_settings(const Metadata& metadata) {
    Settings list = metadata.remarks;
    each_member(metadata, [&]<class T>(const std::string& name, const T& member, Flag flag = {}) {
        std::string value;
        if constexpr (std::same_as<T, Tunable>) value = member ? std::to_string(*member) : "";
        if constexpr (std::same_as<T, bool>) value = member == flag.listed_when ? flag.word : "";
        if constexpr (std::same_as<T, Detail>) value = name_of(member);
        if constexpr (std::derived_from<T, std::string>) value = member;
        if (!value.empty()) list[name] = value;
    });
    for (const auto& [name, server] : metadata.servers) {
        for (const auto& [key, value] : server.settings) list[name + "." + key] = value;
        for (const auto& [folder, target] : server.links) list[name + ".link." + folder] = target;
    }
    return list;
}

Settings stored_settings(const Metadata& metadata) {
    Settings list = shown_settings(metadata);
    for (const auto& [name, server] : metadata.servers) {
        for (const auto& [file, relation] : server.relations) list[name + ".relation." + file] = relation;
    }
    return list;
}

void take_settings(const Settings& settings, Metadata& metadata) {
    const auto prefix_of = [](const std::string& name) { return name.substr(0, name.find('.')); };
    const auto is_of_server = [&](const std::string& name) {
        return prefix_of(name) != name && !lists(own_prefixes, prefix_of(name));
    };
    for (const auto& [name, value] : settings) {
        if (is_of_server(name)) metadata.servers[prefix_of(name)];
    }
    Settings rest = settings;
    each_member(metadata, [&]<class T>(const std::string& name, T& member, Flag flag = {}) {
        const auto entry = rest.extract(name);
        if (!entry) return;
        const std::string& value = entry.mapped();
        if constexpr (std::same_as<T, Tunable>) member = number_in<std::int64_t>(value);
        if constexpr (std::same_as<T, bool>) member = (value == flag.word) == flag.listed_when;
        if constexpr (std::same_as<T, Detail>) member = enum_named<Detail>(value).value_or(Detail::other);
        if constexpr (std::derived_from<T, std::string>) member = value;
    });
    for (const auto& [name, value] : rest) {
        const std::string key = name.substr(name.find('.') + 1), file = key.substr(key.find('.') + 1);
        if (!is_of_server(name)) {
            metadata.remarks[name] = value;
        } else if (Server& server = metadata.servers[prefix_of(name)]; key.starts_with("link.")) {
            server.links[file] = value;
        } else if (key.starts_with("relation.")) {
            server.relations[file] = value;
        } else {
            server.settings[key] = value;
        }
    }
}

Settings tuning_of(const Metadata& metadata) {
    Settings tuning = shown_settings({.disks = metadata.disks, .dirty = metadata.dirty});
    for (const Disk& disk : metadata.disks)
        tuning["disk." + disk.name + ".scheduler"] = std::string(disk.scheduler);
    return tuning;
}

void take_tuning(const Settings& tuning, Metadata& metadata) {
    Metadata tuned{.disks = metadata.disks};
    take_settings(tuning, tuned);
    for (Disk& disk : tuned.disks) {
        if (const auto entry = tuned.remarks.extract("disk." + disk.name + ".scheduler"))
            disk.scheduler = std::string(entry.mapped());
    }
    metadata.disks = std::move(tuned.disks);
    metadata.dirty = tuned.dirty;
}

void take_servers(const Settings& settings, Metadata& metadata) {
    constexpr std::size_t most_servers = 256;
    Metadata described;
    take_settings(settings, described);
    for (auto& [name, server] : described.servers) {
        if (metadata.servers.size() < most_servers || metadata.servers.contains(name))
            metadata.servers[name] = std::move(server);
    }
}

}  // namespace wbt
