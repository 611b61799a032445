from dataclasses import replace

from bmdp_agents.benchmark import Budget, Method, Task
from bmdp_agents.benchmark.catalogue.settings import Run
from bmdp_agents.benchmark.run.single import blank_result


def row(times, agent="decoding", label="", task="", horizon=5, args=None, **env_args):
    """Results that jump from value 0 to 1 at these times, and stop there."""
    results = []
    for seed, time in enumerate(times):
        run = Run(Task("lock", env_args, horizon, task), Method(agent, args or {}, label), Budget(100), seed)
        end, value = time or 100, float(time is not None)
        curve = {"episodes": [1, end], "steps": [5, 5 * end], "value": [0.0, value], "regret": [1.0, end]}
        known = {
            "solved_at": time,
            "value": value,
            "threshold": 0.9,
            "optimal_value": 1.0,
            "uniform_value": 0.0,
        }
        results.append(replace(blank_result(run), curve=curve, **known))
    return results
