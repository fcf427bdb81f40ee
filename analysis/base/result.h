#pragma once

#include <cerrno>
#include <string>
#include <system_error>
#include <tl/expected.hpp>
#include <utility>

namespace wbt {

struct Error {
    std::string message;  // what failed and why
    std::string remedy;   // what to try; may be empty
    int system_errno = 0;
    bool wrong_usage = false;  // exit status 2 instead of 1
};

template <class T>
class [[nodiscard]] Result : public tl::expected<T, Error> {
  public:
    using tl::expected<T, Error>::expected;
};

using Failure = tl::unexpected<Error>;

inline Failure fail(std::string message, std::string remedy = {}) {
    return Failure(Error{std::move(message), std::move(remedy)});
}

inline Failure fail_usage(std::string message, std::string remedy = {}) {
    return Failure(Error{std::move(message), std::move(remedy), 0, true});
}

inline Failure fail_errno(int code, const std::string& what, std::string remedy = {}) {
    return Failure(Error{what + ": " + std::generic_category().message(code), std::move(remedy), code});
}

}  // namespace wbt

// Returns a failed Result's error from the enclosing function.
#define WBT_CHECK(expression)                            \
    do {                                                 \
        if (auto&& checked_ = (expression); !checked_) { \
            return ::wbt::Failure(checked_.error());     \
        }                                                \
    } while (false)

// Declares `name` as the value of a Result, or returns its error from the enclosing function.
#define WBT_TRY(name, expression)                                     \
    auto name##_result = (expression);                                \
    if (!name##_result) return ::wbt::Failure(name##_result.error()); \
    auto& name = *name##_result
