// Visits the members of any aggregate, so that a new one needs no entry in a list to be visited.
#pragma once

#include <boost/preprocessor/repetition/enum_params.hpp>
#include <boost/preprocessor/repetition/repeat_from_to.hpp>

namespace wbt {

struct AnyMember {
    template <class T>
    operator T() const;
};

template <class T, class... Members>
constexpr int count_members() {
    if constexpr (requires { T{Members{}..., AnyMember{}}; })
        return count_members<T, Members..., AnyMember>();
    return sizeof...(Members);
}

template <class T>
void for_each_member(T& aggregate, auto visit) {
    constexpr int count = count_members<T>();
    static_assert(count > 0 && count < 56);
    const auto visit_all = [&](auto&... members) { (visit(members), ...); };
#define WBT_VISIT(z, n, unused)                              \
    if constexpr (count == (n)) {                            \
        auto& [BOOST_PP_ENUM_PARAMS_Z(z, n, m)] = aggregate; \
        visit_all(BOOST_PP_ENUM_PARAMS_Z(z, n, m));          \
    }
    BOOST_PP_REPEAT_FROM_TO(1, 56, WBT_VISIT, )
#undef WBT_VISIT
}

}  // namespace wbt
