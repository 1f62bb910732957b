# Plots the time of each step, with a line for each rank.
#
#     omptel report traces/ --table steps -o steps.csv
#     python3 step_times.py
import pandas as pd

steps = pd.read_csv("steps.csv")
by_rank = steps.pivot_table(index="step", columns="rank", values="seconds")
plot = by_rank.ffill().plot(ylabel="seconds", drawstyle="steps-post")
plot.figure.savefig("steps.png")
