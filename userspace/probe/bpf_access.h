// Reads the BPF programs' maps and iterators, and runs those that are not attached.
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "userspace/sys/files.h"

namespace wbt {

template <class Key, class Value, class Visit>
void for_each_value(const bpf_map* map, Visit visit,
                    decltype(&bpf_map_lookup_batch) read = bpf_map_lookup_batch) {
    constexpr std::uint32_t batch = 256;
    std::array<Key, batch> keys;
    const auto values = std::make_unique_for_overwrite<Value[]>(batch);
    std::uint32_t position = 0;
    for (bool first = true, more = true; more; first = false) {
        std::uint32_t count = batch;
        const int status = read(bpf_map__fd(map), first ? nullptr : &position, &position, keys.data(),
                                values.get(), &count, nullptr);
        if (status != 0 && status != -ENOENT) return;
        more = status == 0;
        std::for_each_n(values.get(), count, visit);
    }
}

// What the program returns, or 0 when it cannot be run.
inline std::uint32_t run_once(const bpf_program* program, std::uint64_t first = 0, std::uint64_t next = 0) {
    const std::array arguments{first, next};
    bpf_test_run_opts run{.sz = sizeof run, .ctx_in = arguments.data(), .ctx_size_in = sizeof arguments};
    return bpf_prog_test_run_opts(bpf_program__fd(program), &run) == 0 ? run.retval : 0;
}

// All that an iterator writes in one pass.
template <class Record>
std::vector<Record> read_iterator(const UniqueFd& link) {
    const UniqueFd pass(bpf_iter_create(link.get()));
    std::string bytes;
    std::array<char, 32768> piece;
    for (ssize_t size = 0; pass && (size = read(pass.get(), piece.data(), piece.size())) != 0;) {
        if (size < 0 && errno != EAGAIN && errno != EINTR) break;
        if (size > 0) bytes.append(piece.data(), size);
    }
    std::vector<Record> records(bytes.size() / sizeof(Record));
    if (!records.empty()) std::memcpy(records.data(), bytes.data(), records.size() * sizeof(Record));
    return records;
}

// One entry of a per-CPU array, for each CPU.
template <class Value>
std::vector<Value> per_cpu(const bpf_map* map, std::uint32_t index) {
    static_assert(sizeof(Value) % 8 == 0);
    std::vector<Value> values(std::max(libbpf_num_possible_cpus(), 0));
    bpf_map_lookup_elem(bpf_map__fd(map), &index, values.data());
    return values;
}

}  // namespace wbt
