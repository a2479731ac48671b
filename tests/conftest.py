from hypothesis import HealthCheck, settings

# Seeded, so that a failure repeats. No deadline, as a first example compiles.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")
