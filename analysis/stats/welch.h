// Welch's t-test for two independent samples whose variances may differ.
#pragma once

#include <optional>
#include <span>

namespace wbt {

struct Moments {
    double count = 0;
    double mean = 0;
    double variance = 0;  // of the sample; 0 for a single value
};

Moments moments_of(std::span<const double> values);

// The deviation over the mean. Empty for fewer than three values, or a mean of 0.
std::optional<double> variation_of(std::span<const double> values);

struct Welch {
    double difference = 0;  // of the means: after - before
    double standard_error = 0;
    double degrees = 0;  // of freedom, by Welch and Satterthwaite

    // Two-sided.
    double p_value() const;

    // Half the width of the interval that misses the true difference with probability `alpha`.
    double half_width(double alpha) const;
};

// Each side needs two values, and one side a variance above 0.
Welch welch(const Moments& before, const Moments& after);

// The value that Student's t exceeds with probability `tail`.
double t_critical(double degrees, double tail);

}  // namespace wbt
