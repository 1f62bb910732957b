# Plots the time of each step, in one colour for each rank.
#
#     omptel report traces/ --table steps -o steps.csv
#     python3 step_times.py
import pandas as pd

steps = pd.read_csv("steps.csv")
by_rank = steps.pivot_table(index="step", columns="rank", values="seconds")
plot = by_rank.plot(style=".", ylabel="seconds")
plot.figure.savefig("steps.png")
