"""The contract between a family and the rest: family, task, episode, loop, env, tools, rewards, agent, teacher."""
