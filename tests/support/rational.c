#include "support/rational.h"

#include "support/random.h"

#include <math.h>

static double mpfr_narrowed(const mpq_t x, const struct format *format, mpfr_rnd_t mode)
{
    const mpfr_exp_t emin = mpfr_get_emin(), emax = mpfr_get_emax();
    mpfr_t y;
    mpfr_init2(y, format->precision);
    int inexact = mpfr_set_q(y, x, mode);
    mpfr_set_emin(format->min_exponent - format->precision + 2);
    mpfr_set_emax(ilogb(format->largest) + 1);
    inexact = mpfr_check_range(y, inexact, mode);
    mpfr_subnormalize(y, inexact, mode);
    double value = mpfr_get_d(y, MPFR_RNDN);
    if (isfinite(value) && fabs(value) > format->largest) { /* f8e4m3 lacks its last step */
        const bool inward = mode == MPFR_RNDZ || mode == (value > 0 ? MPFR_RNDD : MPFR_RNDU);
        value = copysign(inward ? format->largest : INFINITY, value);
    }
    mpfr_set_emin(emin);
    mpfr_set_emax(emax);
    mpfr_clear(y);
    return value;
}

static bool equals(const mpq_t x, double y)
{
    mpq_t other;
    mpq_init(other);
    mpq_set_d(other, y);
    const bool equal = mpq_equal(x, other);
    mpq_clear(other);
    return equal;
}

double rational_round(const mpq_t x, const struct format *format, enum rounding rule)
{
    const double down = mpfr_narrowed(x, format, MPFR_RNDD),
                 up = mpfr_narrowed(x, format, MPFR_RNDU);
    const double beyond = format->largest + ldexp(format->eps, ilogb(format->largest));
    const bool tie = down != up && equals(x, (fmax(down, -beyond) + fmin(up, beyond)) / 2);
    if (rule == DOWNWARD || rule == UPWARD)
        return rule == UPWARD ? up : down;
    if (rule == TOWARD_ZERO)
        return mpfr_narrowed(x, format, MPFR_RNDZ);
    if (!tie || rule == TIES_TO_EVEN)
        return mpfr_narrowed(x, format, MPFR_RNDN);
    return rule == TIES_UP || mpq_sgn(x) > 0 ? up : down;
}

double rational_round_to_integer(const mpq_t x, enum rounding rule)
{
    mpz_t floor, twice_rest;
    mpz_inits(floor, twice_rest, NULL);
    mpz_fdiv_qr(floor, twice_rest, mpq_numref(x), mpq_denref(x));
    mpz_mul_2exp(twice_rest, twice_rest, 1);
    const int side = mpz_cmp(twice_rest, mpq_denref(x));
    const bool tie_goes_up =
        rule == TIES_TO_EVEN ? mpz_odd_p(floor) : rule == TIES_UP || mpq_sgn(x) > 0;
    const bool up = rule == TOWARD_ZERO ? mpq_sgn(x) < 0 && mpz_sgn(twice_rest) != 0
                                        : side > 0 || (side == 0 && tie_goes_up);
    const double value = mpz_get_d(floor) + up;
    mpz_clears(floor, twice_rest, NULL);
    return value;
}

/* y = sigmoid(y) */
static void sigmoid(mpfr_t y)
{
    mpfr_neg(y, y, MPFR_RNDN);
    mpfr_exp(y, y, MPFR_RNDN);
    mpfr_add_ui(y, y, 1, MPFR_RNDN);
    mpfr_ui_div(y, 1, y, MPFR_RNDN);
}

/* y = erfc(-y / sqrt 2) / 2 */
static void normal_cdf(mpfr_t y)
{
    mpfr_t root;
    mpfr_init2(root, mpfr_get_prec(y));
    mpfr_sqrt_ui(root, 2, MPFR_RNDN);
    mpfr_div(y, y, root, MPFR_RNDN);
    mpfr_neg(y, y, MPFR_RNDN);
    mpfr_erfc(y, y, MPFR_RNDN);
    mpfr_div_ui(y, y, 2, MPFR_RNDN);
    mpfr_clear(root);
}

/* y = (1 + tanh u) / 2 = sigmoid(2u), where u = sqrt(2 / pi) (y + 0.044715 y^3) */
static void tanh_gate(mpfr_t y)
{
    mpfr_t t;
    mpfr_init2(t, mpfr_get_prec(y));
    mpfr_pow_ui(t, y, 3, MPFR_RNDN);
    mpfr_mul_ui(t, t, 44715, MPFR_RNDN);
    mpfr_div_ui(t, t, 1000000, MPFR_RNDN);
    mpfr_add(y, y, t, MPFR_RNDN);
    mpfr_const_pi(t, MPFR_RNDN);
    mpfr_ui_div(t, 8, t, MPFR_RNDN);
    mpfr_sqrt(t, t, MPFR_RNDN);
    mpfr_mul(y, y, t, MPFR_RNDN);
    sigmoid(y);
    mpfr_clear(t);
}

double rational_activation(struct act activation, double x, const struct format *format,
                           enum rounding rule)
{
    /* Enough bits to see 1 - 2e^-2x, x - x^3/3 and 1/2 + x/4 - x^3/48. Past 150 nothing changes,
     * unless x is also a factor: such a function must take more of x than y holds. */
    const refops_fn act = activation.fn;
    const bool extreme =
        fabs(x) > (act == REFOPS_GELU || act == REFOPS_GELU_TANH ? 8 : 16) || fabs(x) < 0x1p-16;
    mpfr_t y;
    mpfr_init2(y, extreme ? 640 : 192);
    mpfr_set_d(y, fmin(fmax(x, act == REFOPS_TANH ? -150 : -300), 150), MPFR_RNDN);
    switch (act) { /* no default, so that a new function must be written here too */
    case REFOPS_IDENTITY: mpfr_set_d(y, x, MPFR_RNDN); break;
    case REFOPS_RELU: mpfr_set_d(y, fmax(x, 0), MPFR_RNDN); break;
    case REFOPS_SIGMOID: sigmoid(y); break;
    case REFOPS_TANH: mpfr_tanh(y, y, MPFR_RNDN); break;
    case REFOPS_HSWISH:
        mpfr_set_d(y, fmin(fmax(x, -3), 3), MPFR_RNDN);
        mpfr_add_ui(y, y, 3, MPFR_RNDN);
        mpfr_mul_d(y, y, x, MPFR_RNDN);
        mpfr_div_ui(y, y, 6, MPFR_RNDN);
        break;
    case REFOPS_CLAMP: mpfr_set_d(y, x, MPFR_RNDN); break;
    case REFOPS_SILU:
        sigmoid(y);
        mpfr_mul_d(y, y, x, MPFR_RNDN);
        break;
    case REFOPS_GELU:
    case REFOPS_GELU_TANH:
        mpfr_set_d(y, fmin(fmax(x, -15), act == REFOPS_GELU ? 15 : 12), MPFR_RNDN);
        (act == REFOPS_GELU ? normal_cdf : tanh_gate)(y);
        mpfr_mul_d(y, y, x, MPFR_RNDN);
        if (x < -15) /* far below any dtype */
            mpfr_set_d(y, -0x1p-200, MPFR_RNDN);
        break;
    case REFOPS_MISH:
    case REFOPS_SOFTPLUS:
        mpfr_exp(y, y, MPFR_RNDN);
        mpfr_log1p(y, y, MPFR_RNDN);
        if (act == REFOPS_MISH) {
            mpfr_tanh(y, y, MPFR_RNDN);
            mpfr_mul_d(y, y, x, MPFR_RNDN);
        } else if (x > 150) {
            mpfr_sub_ui(y, y, 150, MPFR_RNDN);
            mpfr_add_d(y, y, x, MPFR_RNDN);
        }
        break;
    case REFOPS_ELU:
    case REFOPS_LEAKY_RELU:
        if (x < 0 && act == REFOPS_ELU)
            mpfr_expm1(y, y, MPFR_RNDN);
        else
            mpfr_set_d(y, x, MPFR_RNDN);
        mpfr_mul_d(y, y, x < 0 ? activation.alpha : 1, MPFR_RNDN);
        break;
    case REFOPS_HARDSIGMOID:
        mpfr_set_d(y, fmin(fmax(x, -3), 3), MPFR_RNDN);
        mpfr_add_ui(y, y, 3, MPFR_RNDN);
        mpfr_div_ui(y, y, 6, MPFR_RNDN);
        break;
    case REFOPS_ROUND:
        mpfr_set_d(y, x, MPFR_RNDN);
        mpfr_rint(y, y, MPFR_RNDN);
        break;
    case REFOPS_PRELU:
    case REFOPS_DIV:
    case REFOPS_ADD:
    case REFOPS_SUB:
    case REFOPS_MUL:
    case REFOPS_MAX:
    case REFOPS_MIN:
    case REFOPS_ADD_RELU:
    case REFOPS_ADD_SIGMOID: mpfr_set_nan(y); break;
    }
    mpq_t exact;
    mpq_init(exact);
    mpfr_get_q(exact, y);
    const double value = rational_round(exact, format, rule);
    mpq_clear(exact);
    mpfr_clear(y);
    if (act == REFOPS_ROUND) /* a fraction has no -0 */
        return copysign(value, x);
    return x == 0 && value == 0 && act != REFOPS_RELU ? x : value;
}

void rational_sum_start(struct rational_sum *sum)
{
    mpq_init(sum->total);
    sum->non_finite = 0;
}

void rational_sum_add(struct rational_sum *sum, double a, double b, long divisor)
{
    if (!isfinite(a) || !isfinite(b)) {
        sum->non_finite += a * b;
        return;
    }
    mpq_t term, factor;
    mpq_inits(term, factor, NULL);
    mpq_set_d(term, a);
    mpq_set_d(factor, b);
    mpq_mul(term, term, factor);
    mpq_set_si(factor, divisor, 1);
    mpq_div(term, term, factor);
    mpq_add(sum->total, sum->total, term);
    mpq_clears(term, factor, NULL);
}

double rational_sum_finish(struct rational_sum *sum, const struct dtype *type, enum rounding rule)
{
    double value = sum->non_finite;
    if (type->is_integer)
        value =
            fmin(fmax(rational_round_to_integer(sum->total, rule), type->lowest), type->highest);
    else if (value == 0)
        value =
            rational_round(sum->total, type->format, type->id == REFOPS_F32 ? TIES_TO_EVEN : rule);
    mpq_clear(sum->total);
    return value;
}

bool same_number(double a, double b)
{
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

double hostile_value(uint64_t *seed, const struct dtype *type, int kind)
{
    if (type->is_integer)
        return (double)random_between(seed, (int64_t)fmax(type->lowest, -999),
                                      (int64_t)fmin(type->highest, kind == 2 ? 2 : 999));
    const struct format *format = type->format;
    const int p = format->precision, least = format->min_exponent - p + 1,
              most = ilogb(format->largest);
    const double sign = random_bits(seed) & 1 ? -1 : 1;
    static const double SPECIAL[] = {0, 0, 0, INFINITY, NAN};
    if (kind == 5 && random_between(seed, 0, 9) == 0)
        return sign * SPECIAL[random_between(seed, 0, 4)];
    if (kind == 2) {
        const int scale = -p * (int)random_between(seed, 0, 2);
        return sign * ldexp((double)random_between(seed, 0, 3), scale);
    }
    const int64_t exponent = kind == 1   ? random_between(seed, least, most)
                             : kind == 3 ? random_between(seed, least, least / 2)
                             : kind == 4 ? random_between(seed, most / 2 - 2, most / 2)
                                         : random_between(seed, -3, 1);
    return sign * round_to_format(ldexp(1 + random_unit(seed), (int)exponent), format, TOWARD_ZERO);
}
