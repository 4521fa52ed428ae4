#include "fabric-model/engine/slow_restart.h"

#include <math.h>

#include "fabric-model/base/time.h"

/* The defaults of ConnectX adapters ("DCQCN CC Parameters" in NVIDIA's DOCA manual). None is tuned. */
#define CUT 0.5                   /* rpg_min_dec_fac */
#define STEP_PS (300 * PS_PER_US) /* rpg_time_reset */
#define STEP_BYTES (32767 * 64)   /* rpg_byte_reset */
#define FAST_RECOVERY_STEPS 1     /* rpg_threshold */
#define ADDITIVE_INCREASE_BPS 5e6 /* rpg_ai_rate */
#define HYPER_INCREASE_BPS 50e6   /* rpg_hai_rate */

/* The steps only approach the line's rate, so at this share of it the sender is let go. */
#define RELEASE_SHARE 0.999

/* Half way to the target, which rises once one counter is past fast recovery, and faster once both are. */
static void step(struct slow_restart *restart, double line_bps)
{
    const double fewer = fmin(restart->timer_steps, restart->byte_steps);

    if (fewer > FAST_RECOVERY_STEPS)
        restart->target_bps += HYPER_INCREASE_BPS * (fewer - FAST_RECOVERY_STEPS);
    else if (restart->timer_steps > FAST_RECOVERY_STEPS || restart->byte_steps > FAST_RECOVERY_STEPS)
        restart->target_bps += ADDITIVE_INCREASE_BPS;
    restart->target_bps = fmin(restart->target_bps, line_bps);
    restart->rate_bps = (restart->rate_bps + restart->target_bps) / 2;
    if (restart->rate_bps >= RELEASE_SHARE * line_bps)
        *restart = (struct slow_restart){0};
}

static void run_timer(struct slow_restart *restart, struct limiter_clock clock, double line_bps)
{
    const uint64_t step_ps = STEP_PS * clock.rate_divisor;

    while (slow_restart_engaged(restart) && restart->timer_ps + step_ps <= clock.now_ps) {
        restart->timer_ps += step_ps;
        restart->timer_steps++;
        step(restart, line_bps);
    }
}

void slow_restart_cut(struct slow_restart *restart, struct limiter_clock clock, double line_bps,
                      uint64_t refetch_ps)
{
    run_timer(restart, clock, line_bps);
    if (!slow_restart_engaged(restart))
        restart->rate_bps = restart->target_bps = line_bps;

    /* The target falls only if the timer has made a step (clamp_tgt_rate_after_time_inc). */
    *restart = (struct slow_restart){
        .rate_bps = fmax(CUT * restart->rate_bps, CONGESTION_SLOWEST_BPS),
        .target_bps = restart->timer_steps > 0 ? restart->rate_bps : restart->target_bps,
        .timer_ps = clock.now_ps,
        .next_ps = clock.now_ps + refetch_ps,
    };
}

void slow_restart_charge(struct slow_restart *restart, struct limiter_clock clock, double line_bps,
                         uint32_t bytes)
{
    restart->next_ps = limiter_next_ps(restart->next_ps, clock, restart->rate_bps, bytes);
    restart->bytes += bytes;
    if (restart->bytes >= STEP_BYTES) {
        restart->bytes = 0;
        restart->byte_steps++;
        step(restart, line_bps);
    }
    run_timer(restart, clock, line_bps);
}

double slow_restart_cost_ps(double line_bytes_per_ps, uint64_t refetch_ps)
{
    double cost_ps = (double)refetch_ps;
    double lack = 1 - CUT;

    while (lack > 1 - RELEASE_SHARE) {
        cost_ps += lack * fmin(STEP_BYTES / (line_bytes_per_ps * (1 - lack)), (double)STEP_PS);
        lack /= 2;
    }
    return cost_ps;
}
