#include "analysis/stats/welch.h"

#include <boost/math/distributions/students_t.hpp>
#include <cmath>

namespace wbt {

// By default Boost computes in long double, which is several times slower.
using StudentsT = boost::math::students_t_distribution<
    double, boost::math::policies::policy<boost::math::policies::promote_double<false>>>;

Moments moments_of(std::span<const double> values) {
    Moments moments{.count = static_cast<double>(values.size())};
    for (const double value : values) moments.mean += value;
    moments.mean /= moments.count;
    if (values.size() < 2) return moments;
    for (const double value : values) moments.variance += (value - moments.mean) * (value - moments.mean);
    moments.variance /= moments.count - 1;
    return moments;
}

std::optional<double> variation_of(std::span<const double> values) {
    const Moments moments = values.size() < 3 ? Moments() : moments_of(values);
    return moments.mean > 0 ? std::optional(std::sqrt(moments.variance) / moments.mean) : std::nullopt;
}

Welch welch(const Moments& before, const Moments& after) {
    const double first = before.variance / before.count;
    const double both = first + after.variance / after.count;
    const double share = first / both;
    return {
        .difference = after.mean - before.mean,
        .standard_error = std::sqrt(both),
        .degrees = 1 / (share * share / (before.count - 1) + (1 - share) * (1 - share) / (after.count - 1))};
}

double Welch::p_value() const {
    return 2 * cdf(complement(StudentsT(degrees), std::abs(difference) / standard_error));
}

double Welch::half_width(double alpha) const {
    return t_critical(degrees, alpha / 2) * standard_error;
}

double t_critical(double degrees, double tail) {
    return quantile(complement(StudentsT(degrees), tail));
}

}  // namespace wbt
