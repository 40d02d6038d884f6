# %% [markdown]
# # 11. Evals
#
# You changed a description, asked one question, and it worked. Is the agent any good? By the end
# you will be able to answer with a number, say how far that number can be trusted, and keep a good
# conversation as a test.
#
# The agent here serves a shop and its customer records (a CRM). The shop's tools query SQLite, and
# the CRM's call a REST API on this computer. The data is made up.
#
# <!-- zh 49450fe8 -->
# # 11. 评测
#
# 你改了一句描述，问了一个问题，答对了。这个智能体就算靠谱了吗？学完这一课，你能用一个数字来回答，说清这个数字有多可信，还能把一段满意的对话留作测试。
#
# 这一课的智能体服务于一家网店和它的客户管理系统（CRM）。网店的工具查的是 SQLite，CRM 的工具调的是本机上的 REST API。数据都是虚构的。

# %%
import json
import random
import tempfile
from pathlib import Path

import fcteach as fc
import matplotlib.pyplot as plt
from fcteach.course.crm import CRM
from fcteach.course.shop import Shop
from fcteach.course.source import show_source
from fcteach.practice import call

shop, crm = Shop(), CRM()
tools = fc.Toolbox(shop.tools + crm.tools)
alice = fc.User("alice")

# %% [markdown]
# ## Break it first
#
# A real model samples its reply, so the same question can go two ways. To stage that, this script
# makes the practice model skip its tools about three times in ten and say something soothing.
#
# <!-- zh 945b3111 -->
# ## 先看它怎么出错
#
# 真实模型的回复是采样出来的，同一个问题可能这次对、下次错。为了重现这种情况，下面的脚本让练习模型大约十次里有三次不调工具，随口安慰一句了事。


# %%
def shaky_model():
    dice = {}  # one seeded die for each question, so every run of the lesson is the same

    def script(request):
        last = request["messages"][-1]
        die = dice.setdefault(last["content"], random.Random(last["content"]))
        if last["role"] == "user" and die.random() < 0.3:
            return "No need to worry, that is all taken care of."

    return fc.connect("practice", script=script)


llm = shaky_model()
runs = [fc.Agent(tools, llm, user=alice).ask("Look up order ORD-1041") for _ in range(6)]
for run in runs:
    print(run.status, "|", run.answer[:75])

# %% [markdown]
# Had you stopped after the first try, you would have shipped it. The bad runs raise no error and
# their status is `answered`, so no guard will catch them. Here is one: the tools were offered, and
# none was called.
#
# <!-- zh 2a56c5c0 -->
# 要是只试了第一次，你大概就直接上线了。答错的那几次没有报错，状态也是 `answered`，所以哪个守卫都拦不住。看其中一次：工具都发过去了，却一个也没调用。

# %%
fc.inspect(next(run for run in runs if not run.agent.trace.calls))

# %% [markdown]
# ## Cases and trials
#
# A **case** is a question and the calls it should lead to. Include questions that need no call, or
# a model that always calls something will look perfect. A **trial** is one try at one case.
#
# Judge the calls, not the wording of the answer. Calls are data, so `==` can judge them, at no cost
# and the same way every time. It also means that no tool has to run.
#
# <!-- zh acc31656 -->
# ## 用例和试验
#
# 一个**用例**就是一个问题，加上它应该引出的调用。别忘了放几个不需要调用的问题，否则逢问必调的模型也能拿满分。把一个用例跑一遍，叫一次**试验**。
#
# 要评判的是调用，而不是回答的措辞。调用是结构化数据，用 `==` 就能判，不花钱，每次的标准也一样。而且这样一来，工具根本不用执行。

# %%
examples = [
    ("Where is my order ORD-1041?", {"get_order": {"order_id": "ORD-1041"}}),
    ("查一下订单 ORD-1043", {"get_order": {"order_id": "ORD-1043"}}),
    ("Cancel order ORD-1043", {"cancel_order": {"order_id": "ORD-1043"}}),
    ("Find earbuds under 2000 yuan", {"search_products": {"query": "earbuds", "max_price": 2000}}),
    ("What is Wang Fang's phone?", {"find_customer": {"name": "Wang Fang"}}),
    ("List the notes on CUS-2817", {"list_notes": {"customer_id": "CUS-2817"}}),
    ("Has ORD-1043 shipped?", {"get_order": {"order_id": "ORD-1043"}}),
    ("Thanks, that is all", {}),
]


def trial(llm, question, expected):
    messages = [{"role": "user", "content": question}]
    response = llm.client.chat.completions.create(
        messages=messages, tools=tools.schemas, **llm.settings
    )
    calls = response.choices[0].message.tool_calls or []
    made = [(it.function.name, json.loads(it.function.arguments)) for it in calls]
    return made == list(expected.items())


# %%
llm = shaky_model()
rates = []
for question, expected in examples:
    outcomes = [trial(llm, question, expected) for _ in range(10)]
    rates.append(sum(outcomes) / len(outcomes))
    print("".join("✓" if passed else "✗" for passed in outcomes), question)

accuracy = sum(rates) / len(rates)
print(f"{accuracy:.0%}")

# %% [markdown]
# There are two kinds of failure. A mixed row is chance, and only repeated trials show it. A row of
# crosses is a question that the model does not understand, and only more *questions* find those.
#
# ## How sure is that number?
#
# Eight other questions would have given another accuracy. Wilson's interval is the range of true
# accuracies that fit what you saw, given `n` independent observations.
#
# <!-- zh d11f08a0 -->
# 失败有两种。有对有错的那几行是运气问题，只有重复试验才看得出来。整行全错，说明模型不理解这种问法，只有多加**问题**才找得到。
#
# ## 这个数字有多可信？
#
# 换八个问题，准确率就是另一个数。Wilson 区间给出的是：有 `n` 个独立观测时，真实准确率落在什么范围内才和你看到的结果相符。


# %%
def interval(share, n, z=1.96):  # 1.96 gives 95%
    centre = share + z**2 / (2 * n)
    spread = z * (share * (1 - share) / n + z**2 / (4 * n**2)) ** 0.5
    return (centre - spread) / (1 + z**2 / n), (centre + spread) / (1 + z**2 / n)


for n in (80, 8):
    low, high = interval(accuracy, n)
    print(f"n = {n:2}: {low:.0%} - {high:.0%}")

# %% [markdown]
# Is `n` the 80 trials or the 8 cases? The ten crosses in one row are a single fact seen ten times,
# so 80 claims more than you know. Counting cases errs on the safe side. To narrow the interval you
# have to write more of them, and halving it takes about four times as many.
#
# <!-- zh 20296818 -->
# `n` 该取 80 次试验，还是 8 个用例？同一行的十个叉只是同一件事看了十遍，取 80 就夸大了你手里的证据。按用例数算则偏保守。想让区间变窄，只能多写用例；宽度要减半，用例大约得是原来的四倍。

# %%
sizes = [8, 16, 32, 64, 128, 256]
lows, highs = zip(*(interval(accuracy, n) for n in sizes), strict=True)
reach = [[accuracy - low for low in lows], [high - accuracy for high in highs]]
plt.figure(figsize=(6, 2.6))
plt.errorbar([str(n) for n in sizes], [accuracy] * len(sizes), reach, fmt="o", capsize=5)
plt.gca().set(xlabel="Cases", ylabel="Accuracy", ylim=(0, 1))
plt.title("The scripted model's score, if it came from more cases")
plt.show()

# %% [markdown]
# ## The package's version
#
# `fc.evaluate` runs trials at the same time, each on a fresh agent, and follows it to its answer.
# Calls may come in any order, and in several rounds, so the last case below can be a chain: the
# customer's id comes from the CRM. Give a dict of models, of tools or of system prompts to compare.
#
# <!-- zh a0478457 -->
# ## 包里的版本
#
# `fc.evaluate` 并发地跑试验，每次都新建一个智能体，一直跟到它给出回答。调用不限顺序，也可以分几轮，所以下面最后一个用例可以是链式的：客户 id 要先从 CRM 里查出来。把模型、工具或 system 提示词写成字典，就能对比。

# %%
cases = [fc.Case(question, expected) for question, expected in examples]
chain = [{"find_customer": {"name": "Li Wei"}}, {"list_notes": {"customer_id": "CUS-2817"}}]
cases.append(fc.Case("List the notes on customer Li Wei", chain))

models = {"steady": fc.connect("practice"), "shaky": shaky_model()}
report = fc.evaluate(cases, tools, models, trials=10, user=alice)
report.plot()
report

# %% [markdown]
# Both bars come from the scripted practice model, so **they say nothing about real models**.
# [Lesson 3](03_describing_tools.ipynb) has the same chart from a real one. What they do show is
# that nine cases leave wide, overlapping intervals even for a fault that we planted ourselves.
#
# Read the failures before you trust a score: sometimes it is the case that is wrong.
#
# <!-- zh b63d1571 -->
# 两根柱子都来自脚本生成的练习模型，**不能说明真实模型的任何情况**。[第 3 课](03_describing_tools.ipynb)里有真实模型的同类图。不过它们说明了一点：只有九个用例时，哪怕毛病是我们亲手埋的，两个区间也又宽又重叠。
#
# 相信分数之前，先读一读失败的试验：有时候错的是用例。

# %%
report.failures[0].inspect()

# %% [markdown]
# One case asks to cancel an order, so its trials proposed `cancel_order`. Read-only tools run in an
# eval, but writes do not, so the order is as it was.
#
# <!-- zh f39ce13f -->
# 有一个用例要求取消订单，它的试验提出了 `cancel_order`。评测会执行只读工具，但不执行写操作，所以订单还是原样。

# %%
shop.db.query("SELECT order_id, status FROM orders WHERE order_id = 'ORD-1043'")

# %% [markdown]
# This is the source of the score. A trial that ended in an error, such as a server that is down,
# is neither right nor wrong. The report counts it separately.
#
# <!-- zh a9e2be18 -->
# 下面是算分的源码。因为出错（比如服务端宕机）而中止的试验既不算对也不算错，报告里会单独列出。

# %%
from fcteach.course.report import Score

show_source(Score.of)

# %% [markdown]
# ## A conversation as a regression test
#
# The best cases are things that people really asked. When a conversation goes well, save it. This
# one writes a note to the CRM.
#
# <!-- zh c191dae4 -->
# ## 把对话变成回归测试
#
# 最好的用例是用户真正问过的问题。遇到一段满意的对话，就把它存下来。下面这段对话会真的往 CRM 里写一条备注。

# %%
agent = fc.Agent(tools, fc.connect("practice"), user=alice)
agent.ask("List the notes on customer Li Wei")
agent.ask('Add a note "Called back" to CUS-5093')

with tempfile.TemporaryDirectory() as folder:
    agent.save(Path(folder, "good.json"))
    saved = fc.Case.from_conversation(Path(folder, "good.json"))

for turn in saved.turns:
    print(turn.question, turn.expected, sep="\n  ")

# %% [markdown]
# A trial asks both questions again and feeds back the saved results, so no tool runs. Run it
# whenever you change a model, a prompt or a description. In pytest, `assert regression.passed`.
#
# <!-- zh 71775bb4 -->
# 试验会把两个问题重新问一遍，并把保存的结果喂给模型，所以不会执行任何工具。每次换模型、改提示词或改描述，都跑一遍。在 pytest 里写 `assert regression.passed` 即可。

# %%
for model in (fc.connect("practice"), shaky_model()):
    regression = fc.evaluate(saved, tools, model, trials=5, user=alice)
    print("passed:", regression.passed, *regression.failures[:1], "\n")

# %% [markdown]
# ## Live: your own model
#
# Four of the cases, twice each, on the model you chose on the [start page](00_start.ipynb): at most
# 16 requests. If you interrupt it, the report keeps the trials that finished.
#
# <!-- zh e06f42d0 -->
# ## 实测：用你自己的模型
#
# 用你在[起始页](00_start.ipynb)选的模型跑四个用例，每个两次，最多请求 16 次（不含重试）。中途打断也没关系，报告会保留已完成的试验。

# %% tags=["live"]
# Live: uses your chosen model, and makes at most 16 requests, not counting retries.
live = fc.evaluate(cases[:4], tools, fc.connect(), trials=2, user=alice)
print(live, *live.failures, sep="\n")

# %% [markdown]
# ## Exercises
#
# ### Exercise 11.1: predict
#
# A model passes four cases, 2 trials each. You run them again with 20 trials each, and it passes
# all 80. Is the low end of the report's interval now `"higher"`, `"lower"` or `"the same"`?
#
# <details><summary>Hint</summary>
#
# What have the new trials taught you about a fifth question? Look at what `Score.of` counts.
#
# </details>
#
# <!-- zh 9faed67d -->
# ## 练习
#
# ### 练习 11.1：预测
#
# 四个用例各跑 2 次，模型全部通过。改成各跑 20 次，80 次也全部通过。这时报告里区间的下限是更高（`"higher"`）、更低（`"lower"`），还是不变（`"the same"`）？
#
# <details><summary>提示</summary>
#
# 多出来的这些试验，让你对第五个问题多了解了什么？看看 `Score.of` 数的是什么。
#
# </details>

# %% tags=["exercise"]
low_end = ...  # "higher", "lower" or "the same"

# %% tags=["solution"]
low_end = "the same"  # there are still four cases


# %%
@fc.exercise("11.1", low_end)
def check(expect):
    def low(trials):
        llm = fc.connect("practice")
        report = fc.evaluate(cases[:4], tools, llm, trials=trials, user=alice, quiet=True)
        return report.scores[llm.label].low

    few, many = low(2), low(20)
    expect.predicted(low_end, "the same" if few == many else "higher" if many > few else "lower")


# %% [markdown]
# ### Exercise 11.2: a fair case
#
# "Earbuds around 2,000 yuan" has more than one right call. Write a case that accepts `query` as
# `"earbuds"` or `"earbud"`, with any `max_price` from 2000 to 2400, and nothing else.
#
# <details><summary>Hint</summary>
#
# In place of an argument's value, a set means any of its members, and a function returns whether
# the value is right.
#
# </details>
#
# <!-- zh dcbb6099 -->
# ### 练习 11.2：写一个公平的用例
#
# “2000 元左右的耳机”不止一种正确的调用。写一个用例：`query` 可以是 `"earbuds"` 或 `"earbud"`，`max_price` 可以是 2000 到 2400 之间的任何值，其余一律判错。
#
# <details><summary>提示</summary>
#
# 参数值的位置上可以放集合，表示其中任何一个都行；也可以放函数，由它判断这个值对不对。
#
# </details>

# %% tags=["exercise"]
earbuds = ...  # fc.Case("Earbuds around 2,000 yuan", ...)

# %% tags=["solution"]
earbuds = fc.Case(
    "Earbuds around 2,000 yuan",
    {"search_products": {"query": {"earbuds", "earbud"}, "max_price": lambda p: 2000 <= p <= 2400}},
)


# %%
@fc.exercise("11.2", earbuds)
def check(expect):
    right = [("earbuds", 2000), ("earbud", 2150), ("earbuds", 2400)]
    for query, price in [*right, ("earbuds", 1999), ("earbuds", 2401), ("kettle", 2000)]:
        llm = fc.connect("practice", script=[call("search_products", query=query, max_price=price)])
        report = fc.evaluate(earbuds, tools, llm, trials=1, quiet=True)
        expect(report.passed, (query, price) in right, f"search_products({query!r}, {price})")


# %% [markdown]
# ### Exercise 11.3: right every time
#
# A customer does not get ten tries. Write `reliability(trials)`: the share of cases whose trials
# *all* passed. Each trial has `.case` and `.passed`.
#
# <details><summary>Hint</summary>
#
# Make a set of every case, and a set of the cases with a failed trial.
#
# </details>
#
# <!-- zh 9e26fb5f -->
# ### 练习 11.3：次次都对
#
# 顾客可不会给你十次机会。写一个 `reliability(trials)`，返回**所有**试验都通过的用例占多大比例。每次试验都有 `.case` 和 `.passed`。
#
# <details><summary>提示</summary>
#
# 建两个集合：全部用例，以及至少失败过一次的用例。
#
# </details>


# %% tags=["exercise"]
def reliability(trials):
    raise NotImplementedError  # replace this line


# %% tags=["solution"]
def reliability(trials):
    every = {it.case for it in trials}
    failed = {it.case for it in trials if not it.passed}
    return 1 - len(failed) / len(every)


# %%
@fc.exercise("11.3")
def check(expect):
    for variant in models:
        trials = [it for it in report.trials if it.variant == variant]
        sure = [all(it.passed for it in trials if it.case is case) for case in cases]
        expect(round(reliability(trials), 3), round(sum(sure) / len(sure), 3), variant)


# %% [markdown]
# Stuck after the hint? See the [solutions](solutions/11_evals.ipynb).
#
# Next: [lesson 12](12_your_own_agent.ipynb), where you build an agent of your own.
#
# <!-- zh fc89641c -->
# 看了提示还是没思路？可以看[参考答案](solutions/11_evals.ipynb)。
#
# 下一课：[第 12 课](12_your_own_agent.ipynb)，搭一个你自己的智能体。
