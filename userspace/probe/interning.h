// Lets equal records share one entity.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>

#include "bpf/events.h"

namespace wbt {

template <class T>
using Cache = std::unordered_map<std::uint64_t, std::shared_ptr<const T>>;

inline std::uint64_t hash_words(std::uint64_t hash, std::span<const __u64> words) {
    for (const __u64 word : words) {
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 29;
    }
    return hash;
}

// The shared structs have no implicit padding, so equal values have equal bytes.
template <class T>
std::uint64_t hash_record(std::uint64_t hash, const T& record) {
    static_assert(std::has_unique_object_representations_v<T>);
    return hash_words(hash, std::bit_cast<std::array<__u64, sizeof(T) / 8>>(record));
}

template <class Cache, class Make>
typename Cache::mapped_type cached(Cache& cache, std::uint64_t key, Make make) {
    // As many as there can be threads, each of which has a site.
    constexpr std::size_t most_entries = 16384;
    if (const auto entry = cache.find(key); entry != cache.end()) return entry->second;
    if (cache.size() >= most_entries) cache.clear();
    return cache[key] = share(make());
}

}  // namespace wbt
