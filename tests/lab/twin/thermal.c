// SPDX-License-Identifier: GPL-2.0-or-later
/* The board's thermal zone, whose temperature is a parameter. */
#include <linux/module.h>
#include <linux/thermal.h>
#include <linux/version.h>

#include "twin.h"

static int celsius = 45;
module_param(celsius, int, 0644);

static struct thermal_zone_device *zone;

static int get_temp(struct thermal_zone_device *unused, int *millicelsius)
{
	*millicelsius = celsius * 1000;
	return 0;
}

static struct thermal_zone_device_ops ops = { .get_temp = get_temp };

int twin_thermal_init(void)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 6, 0)
	zone = thermal_tripless_zone_device_register("acpitz", NULL, &ops, NULL);
#else
	zone = thermal_zone_device_register("acpitz", 0, 0, NULL, &ops, NULL, 0, 0);
#endif
	return PTR_ERR_OR_ZERO(zone);
}

void twin_thermal_exit(void)
{
	thermal_zone_device_unregister(zone);
}
