# %% [markdown]
# # 12. Your own agent
#
# How do you get from these lessons to an agent of your own design, on your own systems? By the end
# you will have written a planner, taken tools from a database, a REST API, a DataFrame, files and
# an MCP server, and watched LangChain do the same task.
#
# The task is a trip. Its flights, hotels and sights are made up, and the model's calls and plans
# are scripted except in the live cell. The SQLite database and the HTTP server are real.
#
# <!-- zh 79de2497 -->
# # 12. 做你自己的智能体
#
# 学完前面这些，怎么在自己的系统上做出一个自己设计的智能体？这一课你会写一个规划器，把数据库、REST API、DataFrame、文件和 MCP 服务接成工具，再看 LangChain 怎么做同一件事。
#
# 任务是安排一次旅行。航班、酒店和景点都是虚构的；除了实测单元格，模型的调用和计划都由脚本生成。SQLite 数据库和 HTTP 服务则是真的。

# %%
import csv
import json
import sys
from datetime import date
from graphlib import CycleError, TopologicalSorter
from importlib.util import find_spec
from typing import Any

import fcteach as fc
import matplotlib.pyplot as plt
from fcteach.course import progress
from fcteach.course.backends import Database, RestAPI
from fcteach.course.source import show_source
from fcteach.i18n import say
from fcteach.practice import call
from IPython.display import display
from pydantic import BaseModel

data = progress.folder() / "data" / "trip"

# %% [markdown]
# ## Tools over real systems
#
# **A REST API.** `RestAPI` stands in for an airline: it serves functions on a port that only this
# computer can reach, and `.client` is an ordinary HTTP client for it. The tool fixes the method and
# the path, and the model supplies only a value. An answer that the model can act on becomes a
# `ToolError`; any other failure may just raise.
#
# <!-- zh 54e523b6 -->
# ## 把真实系统接成工具
#
# **REST API。** `RestAPI` 在这里扮演航空公司：它把函数发布到一个只有本机能访问的端口上，`.client` 是连到它的普通 HTTP 客户端。请求方法和路径由工具写死，模型只提供参数值。模型能据此调整的情况抛 `ToolError`，其他故障直接抛异常就行。

# %%
FLIGHTS = {
    "Dalian": {"flight": "FL-2210", "day": "2027-05-14"},
    "Qingdao": {"flight": "FL-8473", "day": "2027-05-16"},
}
tickets = []  # the airline's own records


def sell_ticket(city):
    if city in FLIGHTS:
        tickets.append(city)
    return FLIGHTS.get(city, {})


airline = RestAPI({"POST /tickets": sell_ticket})


@fc.tool
def book_flight(city: str) -> dict:
    """Book the cheapest flight to a city. Returns `flight` and `day`."""
    ticket = airline.client.post("/tickets", params={"city": city}).raise_for_status().json()
    if not ticket:
        raise fc.ToolError(f"We fly only to {', '.join(FLIGHTS)}.", then="ask_user")
    return ticket


# %% [markdown]
# **SQLite.** `Database` is a `sqlite3` connection with a lock, so that any thread may use it. That
# matters because the agent runs tools on other threads, to time them out. A bare connection works
# only on the thread that made it: the agent notices one, and runs that tool on the caller's thread
# with no timeout (`timeout=None` forces this).
#
# <!-- zh 66f65263 -->
# **SQLite。** `Database` 就是加了锁的 `sqlite3` 连接，任何线程都能用。之所以需要它，是因为智能体为了做超时，会把工具放到别的线程里执行。裸连接只能在创建它的线程里用：智能体发现工具持有这种连接时，会改在调用方的线程里执行，也就没有超时了（可以用 `timeout=None` 强制如此）。

# %%
db = Database("""
    CREATE TABLE hotels (hotel, city, has_rooms);
    INSERT INTO hotels VALUES
        ('Harbour Inn', 'Dalian', 0), ('Pine Lodge', 'Dalian', 1), ('Dune House', 'Qingdao', 1);
    CREATE TABLE stays (hotel, day);
    CREATE TABLE calendar (day, booking, sight);
""")


@fc.tool
def book_hotel(city: str, hotel: str, day: date) -> dict:
    """Book a night in a hotel. Returns `booking`."""
    found = db.query("SELECT hotel FROM hotels WHERE city = ? AND has_rooms", city)
    if hotel not in (free := [row["hotel"] for row in found]):
        raise fc.ToolError(f"{hotel} has no rooms. Hotels with rooms: {free}.")
    sql = "INSERT INTO stays VALUES (?, ?) RETURNING 'HT-' || (5830 + rowid) AS booking"
    return db.query(sql, hotel, day.isoformat())[0]


@fc.tool
def add_to_calendar(day: date, booking: str, sight: str) -> dict:
    """Put the day, the hotel booking and the sight in the user's calendar."""
    sql = "INSERT INTO calendar VALUES (?, ?, ?) RETURNING *"
    return db.query(sql, day.isoformat(), booking, sight)[0]


# %% [markdown]
# **A file.** The sights are in a CSV file. Which are open depends on the day, and nobody knows the
# day until the flight is booked.
#
# <!-- zh cac06313 -->
# **文件。** 景点放在一个 CSV 文件里。哪些景点开放要看是哪一天，而订好机票之前，谁也不知道是哪一天。

# %%
sights = list(csv.DictReader((data / "sights.csv").read_text("utf-8").splitlines()))


@fc.tool(read_only=True)
def find_sight(city: str, day: date) -> dict:
    """Find the cheapest sight in a city that is open on a day. Returns `sight` and `yuan`."""
    weekday = day.strftime("%A")
    found = [row for row in sights if row["city"] == city and row["closed_on"] != weekday]
    if not found:
        raise fc.ToolError(f"No sight in {city} is open on {day}.")
    return min(found, key=lambda row: int(row["yuan"]))


trip_tools = fc.Toolbox([book_flight, book_hotel, find_sight, add_to_calendar])

# %% [markdown]
# ## Break it first
#
# This script plays a careful model: it makes one call, reads the result, and copies values from it
# into the next call.
#
# <!-- zh 94c6b853 -->
# ## 先看它怎么出错
#
# 下面的脚本扮演一个谨慎的模型：发一个调用，读结果，再把结果里的值抄进下一个调用。

# %%
question = "Plan a trip to Dalian. I would like to stay at Pine Lodge."


def results_in(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def step_by_step(request):
    results = results_in(request)
    known = {key: value for text in results for key, value in json.loads(text).items()}
    day, booking, sight = map(known.get, ("day", "booking", "sight"))
    replies = [
        call("book_flight", city="Dalian"),
        call("book_hotel", city="Dalian", hotel="Pine Lodge", day=day),
        call("find_sight", city="Dalian", day=day),
        call("add_to_calendar", day=day, booking=booking, sight=sight),
        f"Your trip: {known}",
    ]
    return replies[len(results)]


stepwise = fc.Agent(trip_tools, fc.connect("practice", script=step_by_step))
stepwise.ask(question)
fc.inspect(stepwise)

# %% [markdown]
# Nothing failed, but it took five rounds, each a wait for the model with the whole history sent
# again. Parallel calls ([lesson 4](04_parallel_and_chained.ipynb)) would save only one, since the
# hotel and the sight need the flight's day and the calendar needs them all. In the middle three
# rounds the model decided nothing. It copied values, and code can do that.
#
# ## A planner
#
# Let the model write all the steps at once, each under an id. For a value that it does not have
# yet, it names the step that will return it: `inputs={"day": "flight"}` takes the argument `day`
# from the field `day` of that step's result. Our tools give a value the same name throughout.
#
# <!-- zh 6d2baa07 -->
# 没有报错，但用了五轮，每一轮都要等模型，还要把全部历史重发一遍。并行调用（[第 4 课](04_parallel_and_chained.ipynb)）只能省一轮，因为订酒店和找景点都要用航班的日期，写日历又要用到前面所有的结果。中间三轮里模型没做任何决定，只是在抄值，而抄值交给代码就行。
#
# ## 规划器
#
# 让模型一次写出所有步骤，每一步起一个 id。暂时还不知道的值，就写明它来自哪一步：`inputs={"day": "flight"}` 表示参数 `day` 取自 `flight` 这一步结果里的 `day` 字段。我们的几个工具对同一个值都用同一个名字。


# %%
def step(tool, inputs=None, **arguments):
    return {"tool": tool, "arguments": arguments, "inputs": inputs or {}}


def trip_plan(hotel):
    day = {"day": "flight"}
    return {
        "flight": step("book_flight", city="Dalian"),
        "hotel": step("book_hotel", inputs=day, city="Dalian", hotel=hotel),
        "sight": step("find_sight", inputs=day, city="Dalian"),
        "calendar": step("add_to_calendar", inputs=day | {"booking": "hotel", "sight": "sight"}),
    }


# %% [markdown]
# The inputs say which step needs which, so a plan is a graph, and the standard library's
# `graphlib` can put it in order. A plan is the model's text like any other argument: check it
# before anything runs.
#
# <!-- zh e5d725b8 -->
# `inputs` 说明了哪一步依赖哪一步，所以计划就是一张图，用标准库的 `graphlib` 就能排出顺序。计划和别的参数一样是模型写的，执行之前要先检查。


# %%
class Step(BaseModel):
    tool: str
    arguments: dict[str, Any] = {}
    inputs: dict[str, str] = {}


def in_order(steps):
    graph = TopologicalSorter({id: step.inputs.values() for id, step in steps.items()})
    try:
        return [(id, steps[id]) for id in graph.static_order()]
    except (CycleError, KeyError):
        raise fc.ToolError("Each input must be the id of another step, with no circle.") from None


# %% [markdown]
# The planner is one more tool, so it needs no new loop. It takes the steps in that order, copies in
# their inputs, and skips a step that needs one that failed. Most of them are writes, so they run one
# at a time, as in lesson 4. What a plan saves is rounds.
#
# Each step goes through `agent.call`, which runs a tool through the guards with no model. The agent
# here is the *worker*, a second one that has the real tools. That keeps validation, timeouts, roles
# and the audit log. Calling the functions directly would let a plan walk around all of
# [lesson 7](07_safety.ipynb).
#
# <!-- zh f3c1165e -->
# 规划器本身也只是一个工具，不需要另写循环。它按排好的顺序执行各步，先填入来自前面步骤的值；依赖的步骤失败了，这一步就跳过。这些步骤大多是写操作，所以和第 4 课一样逐个执行。计划省下的是轮数。
#
# 每一步都通过 `agent.call` 执行，它不经过模型，但照样经过所有守卫。这里用的是另一个智能体 `worker`，真正的工具都在它手里。这样参数校验、超时、角色和审计日志都还在。要是直接调函数，一份计划就能绕过[第 7 课](07_safety.ipynb)的全部防护。


# %%
@fc.tool(timeout=None)  # each step has a timeout of its own
def run_plan(steps: dict[str, Step], context: fc.Context) -> dict:
    """Run steps, given as {id: {"tool": ..., "arguments": {...}, "inputs": {...}}}.

    "inputs": {"day": "a"} copies the argument day from the result of step a.
    """
    report = {}  # a step's dict if it succeeded, or else a text that says why not
    for id, step in in_order(steps):
        if any(isinstance(report[source], str) for source in step.inputs.values()):
            report[id] = "Not run: a step that it needs failed."
            continue
        copied = {name: report[source].get(name) for name, source in step.inputs.items()}
        result = context.state.call(step.tool, step.arguments | copied)
        report[id] = result.value if result.ok else result.text
    return report


def planner(llm, guards=(), user=None, **options):
    worker = fc.Agent(trip_tools, llm, guards=guards, user=user)
    system = f"Call run_plan with every step. A step may use: {json.dumps(trip_tools.schemas)}"
    return fc.Agent([run_plan], llm, system=system, state=worker, **options)


# %% [markdown]
# The same question again. This script sends the plans that it is given, then quotes the last
# result.
#
# <!-- zh 86da54de -->
# 再问同一个问题。这个脚本依次发出给定的计划，最后把结果原样引用出来。


# %%
def planning(*plans):
    def script(request):
        results = results_in(request)
        if len(results) < len(plans):
            return call("run_plan", steps=plans[len(results)])
        return f"Your trip: {results[-1]}"

    return fc.connect("practice", script=script)


planned = planner(planning(trip_plan("Pine Lodge")))
print(planned.ask(question).answer, end="\n\n")
for name, agent in (("stepwise", stepwise), ("planned", planned)):
    usage = [each.reply.usage for each in agent.trace.rounds]
    tokens = sum(each["prompt_tokens"] + each["completion_tokens"] for each in usage)
    print(f"{name:10}" + say("{n} rounds, {tokens} tokens", n=len(usage), tokens=tokens))

# %% [markdown]
# One round does all four steps, and one more gives the answer. (The token counts are the practice
# model's estimates.) The price is that the model commits before it has seen any result.
#
# ## When the hotel is full
#
# The failure goes back in the plan's result, and the model answers with a new plan. Count the
# tickets afterwards.
#
# <!-- zh 0d1f8bd7 -->
# 一轮做完全部四步，再用一轮给出回答（token 数是练习模型估算的）。代价是模型还没看到任何结果，就得把整个计划定下来。
#
# ## 酒店客满了怎么办
#
# 失败信息会随计划的结果发回去，模型再给出一份新计划。跑完数一数机票。


# %%
def try_full_hotel(guards=()):
    tickets.clear()
    agent = planner(planning(trip_plan("Harbour Inn"), trip_plan("Pine Lodge")), guards)
    agent.ask("Plan a trip to Dalian. Try Harbour Inn first.")
    return agent


agent = try_full_hotel()
print(json.dumps(agent.trace.calls[0].result.value, indent=2))
print("tickets:", tickets)

# %% [markdown]
# The new plan began with the flight again, so we bought two. The agent stops a *model* from
# repeating a write, but `agent.call` is your own code, and it trusts you. You could tell the model
# to leave out the finished steps. It is safer not to depend on that: give the worker a guard that
# answers a call that has already succeeded with its earlier result.
#
# <!-- zh 0a56e984 -->
# 新计划又从订机票开始，结果买了两张。智能体会阻止**模型**重复执行写操作，但 `agent.call` 是你自己的代码发起的，它默认你清楚自己在做什么。你可以叮嘱模型别带上已完成的步骤，但更稳妥的做法是不指望它：给 worker 加一个守卫，遇到已经成功过的调用，直接返回上次的结果。


# %%
@fc.tool_guard
def reuse_finished(request, proceed):
    for earlier in request.agent.trace.direct:  # the calls made through agent.call
        same = (earlier.name, earlier.arguments) == (request.call.name, request.call.arguments)
        if same and earlier.result and earlier.result.ok:
            return earlier.result.value
    return proceed(request)


agent = try_full_hotel(guards=[reuse_finished])
print("tickets:", tickets)


# %% [markdown]
# One ticket. Here are the two plans as graphs; an arrow carries an input. In the
# second plan, `flight` and `sight` were answered by the guard.
#
# <!-- zh 52a71ba6 -->
# 这次只有一张票。把两份计划画成图，箭头表示值从哪一步传到哪一步。第二份计划里，`flight` 和 `sight` 的结果是守卫直接给出的。


# %%
def draw(axes, made):
    steps = {id: Step(**each) for id, each in made.arguments["steps"].items()}
    place = {"flight": (0, 0), "hotel": (1, 0.5), "sight": (1, -0.5), "calendar": (2, 0)}
    for id, step in steps.items():
        result = made.result.value[id]
        state = "done" if isinstance(result, dict) else result.split(":")[0].lower()
        colour = {"done": "#cde8d0", "error": "#f6c9c4"}.get(state, "#eee")
        box = {"boxstyle": "round", "facecolor": colour}
        axes.text(*place[id], f"{id}\n{state}", ha="center", va="center", bbox=box)
        arrow = {"arrowstyle": "->", "shrinkA": 28, "shrinkB": 32}
        for source in step.inputs.values():
            axes.annotate("", place[id], place[source], arrowprops=arrow)
    axes.set(xlim=(-0.5, 2.5), ylim=(-1, 1), xticks=[], yticks=[])
    axes.set_title(f"Plan {made.round} (scripted)")


figure, panels = plt.subplots(1, 2, figsize=(9, 2.6), layout="tight")
for axes, made in zip(panels, agent.trace.calls, strict=True):
    draw(axes, made)
plt.show()

# %% [markdown]
# The guard remembers for as long as its worker lives, so make a planner for each trip. It does not
# cover a booking that timed out and went through all the same. For that, a real booking API takes
# an *idempotency key*: an id that you choose, and for which it books only once.
#
# The package has no planner, because the right one depends on your task. What it gives you to build
# on is this method. A tool with `confirm=True` comes back as `"waiting"`, so a plan cannot approve
# its own steps.
#
# <!-- zh 9e1c6e05 -->
# 只要 worker 还在，守卫就一直记得，所以每次旅行要新建一个规划器。请求超时了、票其实已经订上，这种情况它管不了。真实的订票 API 会为此提供**幂等键**：你自己定一个 id，同一个 id 只会下一次单。
#
# 包里没有规划器，因为怎么规划取决于你的任务。包提供的是下面这个方法，供你在上面搭建。带 `confirm=True` 的工具会返回 `"waiting"`，所以计划没法自己批准自己的步骤。

# %%
show_source(fc.Agent.call)

# %% [markdown]
# ## Live: can your model write a plan?
#
# A plan is much harder to write than one call, and a small model may send a broken one or nothing
# at all. Measure yours ([lesson 11](11_evals.ipynb)) before you rely on it. The practice model
# cannot plan without a script.
#
# <!-- zh d1aa38c4 -->
# ## 实测：你的模型会写计划吗？
#
# 写一份计划比写一个调用难得多，小模型可能写错，也可能什么都不返回。真要用之前，先给你的模型做个评测（[第 11 课](11_evals.ipynb)）。这里最多请求 3 次。练习模型没有脚本时不会做计划。

# %% tags=["live"]
# Live: uses your chosen model, and makes at most 3 requests.
live = planner(fc.connect(), guards=[reuse_finished], max_rounds=2, without=["retry"])
try:
    live.ask("Plan a trip to Qingdao. I would like to stay at Dune House.")
except fc.ModelError as error:
    print(error)
fc.inspect(live)

# %% [markdown]
# ## More places that tools come from
#
# **YAML and plugins.** A YAML file makes tools of functions that know nothing of this package.
# `discover` collects the tools from every file in a folder, so another team can add one without
# touching your code. Both import code, so trust them as you would code.
#
# <!-- zh aeda1430 -->
# ## 工具的其他来源
#
# **YAML 和插件。** 用一个 YAML 文件，就能把和本包毫无关系的函数变成工具。`discover` 会收集文件夹里每个文件中的工具，别的团队加工具时不用动你的代码。两者都会导入代码，所以来源必须和代码一样可信。

# %%
print((data / "tools.yaml").read_text("utf-8"))
from_file = fc.Toolbox.from_yaml(data / "tools.yaml")
from_plugins = fc.Toolbox.discover(data / "plugins")
more = fc.Toolbox([from_file, from_plugins])
print(fc.Agent(more, fc.connect("practice")).ask("What is the taxi fare for 12 kilometres?"))
more

# %% [markdown]
# The next three examples need optional packages. If one is missing, its cell says how to install
# it.
#
# **A DataFrame.** Offer the questions that you want answered, and return a few rows; a DataFrame
# reaches the model as CSV. Never pass the model's text to `df.query` or `eval`, which run it as
# code.
#
# <!-- zh 20bdb667 -->
# 接下来的三个例子要用到可选依赖。缺了哪个，对应的单元格会告诉你怎么安装。
#
# **DataFrame。** 把你想支持的查询做成工具，每次只返回几行；DataFrame 会以 CSV 的形式发给模型。千万别把模型写的文本传给 `df.query` 或 `eval`，它们会把文本当代码执行。


# %%
def installed(extra, *modules):
    if all(map(find_spec, modules)):
        return True
    print(say("Skipped: a package is missing. Run this in a new cell, then restart the kernel:"))
    print(f'%pip install "fcteach[{extra}]"')
    return False


if installed("pandas", "pandas"):
    import pandas as pd

    table = pd.read_csv(data / "sights.csv")

    @fc.tool(read_only=True)
    def list_sights(city: str, max_price: int):
        """List up to five sights in a city that cost at most a price in yuan."""
        return table[(table.city == city) & (table.yuan <= max_price)].nsmallest(5, "yuan")

    agent = fc.Agent([list_sights], fc.connect("practice"))
    print(agent.ask("List the sights in Dalian under 50 yuan."))

# %% [markdown]
# **MCP.** The Model Context Protocol lets another program, in any language, offer tools. The model
# knows nothing of it: your side asks the server for its schemas, sends them as usual, and forwards
# each call. Its descriptions and results are a stranger's text, and its tools count as writes
# unless you say otherwise. Here the server is a child process that ends with the `with` block.
#
# <!-- zh 2f367d46 -->
# **MCP。** 通过 Model Context Protocol，任何语言写的程序都能对外提供工具。模型对此一无所知：是你这一侧向服务要来 schema，照常发给模型，再把每个调用转发过去。服务给的描述和结果都属于陌生人写的文字；除非你另行声明，它的工具一律按写操作对待。这里的服务是一个子进程，`with` 块结束时随之退出。

# %%
if installed("mcp", "mcp"):
    print(say("Starting the MCP server, which takes a few seconds..."), flush=True)
    command = [sys.executable, str(data / "luggage_server.py")]
    with fc.Toolbox.from_mcp(command, read_only=["get_luggage_allowance"]) as luggage:
        agent = fc.Agent(luggage, fc.connect("practice"))
        print(agent.ask("What is the luggage allowance on flight FL-2210?"))

# %% [markdown]
# ## The same trip in LangChain
#
# Give a framework `llm.client`, and `fc.inspect(llm)` shows every request that it makes. These are
# the same four functions and the same script as at the start. LangChain's own tracing, which
# uploads conversations when it is on, is switched off.
#
# <!-- zh f234dd55 -->
# ## 用 LangChain 安排同一次旅行
#
# 把 `llm.client` 交给框架，`fc.inspect(llm)` 就能看到它发出的每个请求。四个函数和脚本都与开头相同。LangChain 自带的追踪开启时会上传对话，这里把它关掉了。

# %%
if installed("frameworks", "langchain", "langchain_openai"):
    print(say("Importing LangChain, which can take a few seconds..."), flush=True)
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI
    from langsmith import tracing_context

    llm = fc.connect("practice", script=step_by_step)
    model = ChatOpenAI(
        root_client=llm.client,
        client=llm.client.chat.completions,
        root_async_client=llm.async_client,
        async_client=llm.async_client.chat.completions,
        **llm.settings,
    )
    graph = create_agent(model, [tool.function for tool in trip_tools])
    with tracing_context(enabled=False):
        graph.invoke({"messages": [{"role": "user", "content": question}]})
    display(fc.inspect(llm))

# %% [markdown]
# Five rounds, with calls and results paired by id: it is lesson 1's loop. The OpenAI Agents SDK and
# pydantic-ai can be watched the same way, by giving them `llm.async_client`. We passed the bare
# functions, so none of this package's guards ran; in a framework you set up its own.
#
# | You need | Use |
# |---|---|
# | A few tools, and to understand every line | Your own loop from [lesson 9](09_hardened.ipynb), on the plain SDK |
# | To try an idea in a notebook, with guards, the inspector and evals | `fc.Agent` |
# | Runs that are stored in a database and resumed by another worker, hand-offs among many agents, ready-made connectors, providers' native APIs | A framework |
#
# Before you trust one, point it at `fc.connect("practice", faults=...)` and see what it does with a
# misspelt tool, broken JSON and a model that never stops.
#
# ## Exercises
#
# ### Exercise 12.1: predict
#
# The model sends `trip_plan("Pine Lodge")`, but misspells one tool: `find_sihgt`. How many of the
# four steps succeed?
#
# <details><summary>Hint</summary>
#
# Does `in_order` look at tool names? Follow the arrows in the graph above.
#
# </details>
#
# <!-- zh 82be2d03 -->
# 同样是五轮，调用和结果按 id 配对，就是第 1 课的那个循环。OpenAI Agents SDK 和 pydantic-ai 也能这样观察，把 `llm.async_client` 交给它们即可。这里传的是裸函数，所以本包的守卫一个也没生效；用框架时，要配置框架自己的防护。
#
# | 你的需求 | 用什么 |
# |---|---|
# | 工具不多，希望每一行都看得懂 | [第 9 课](09_hardened.ipynb)里你自己写的循环，只依赖 SDK |
# | 在 notebook 里验证想法，要有守卫、检查器和评测 | `fc.Agent` |
# | 运行状态存进数据库、由别的进程接着跑，多个智能体互相交接，现成的连接器，服务商的原生 API | 框架 |
#
# 决定用某个框架之前，先把它接到 `fc.connect("practice", faults=...)` 上，看看它怎么应付拼错的工具名、损坏的 JSON 和停不下来的模型。
#
# ## 练习
#
# ### 练习 12.1：预测
#
# 模型发来 `trip_plan("Pine Lodge")`，但把一个工具名拼成了 `find_sihgt`。四个步骤里有几个会成功？
#
# <details><summary>提示</summary>
#
# `in_order` 检查工具名吗？顺着上面图里的箭头想一想。
#
# </details>

# %% tags=["exercise"]
succeeded = ...  # a number

# %% tags=["solution"]
succeeded = 2  # the flight and the hotel; the sight is refused, so the calendar is not run


# %%
@fc.exercise("12.1", succeeded)
def check(expect):
    plan = trip_plan("Pine Lodge")
    plan["sight"]["tool"] = "find_sihgt"
    agent = planner(planning(plan))
    agent.ask(question)
    expect.predicted(succeeded, [entry["outcome"] for entry in agent.state.audit].count("ok"))


# %% [markdown]
# ### Exercise 12.2: check before you book
#
# Some mistakes show before anything runs. Write `bad_steps(steps, toolbox)`, where `steps` maps each
# id to a `Step`. It returns the ids, in the dict's order, of the steps that name an unknown tool or
# leave out a required argument.
#
# <details><summary>Hint</summary>
#
# `toolbox.find(name)` gives a tool or `None`. `tool.parameters` is its JSON Schema, in which
# `"required"` may be absent. An argument may be in `step.arguments` or in `step.inputs`.
#
# </details>
#
# <!-- zh 8cb30fa4 -->
# ### 练习 12.2：先检查，再下单
#
# 有些错误不用执行就能发现。实现 `bad_steps(steps, toolbox)`，其中 `steps` 是 id 到 `Step` 的字典：按原顺序返回有问题的步骤的 id，即工具不存在或者缺少必填参数的步骤。
#
# <details><summary>提示</summary>
#
# `toolbox.find(name)` 返回工具或 `None`。`tool.parameters` 是它的 JSON Schema，里面不一定有 `"required"`。参数可能在 `step.arguments` 里，也可能在 `step.inputs` 里。
#
# </details>


# %% tags=["exercise"]
def bad_steps(steps, toolbox):
    raise NotImplementedError  # replace this line


# %% tags=["solution"]
def bad_steps(steps, toolbox):
    def is_bad(step):
        tool = toolbox.find(step.tool)
        given = {*step.arguments, *step.inputs}
        return tool is None or not given.issuperset(tool.parameters.get("required", []))

    return [id for id, step in steps.items() if is_bad(step)]


# %%
@fc.exercise("12.2")
def check(expect):
    def list_hotels(city: str = "Dalian"):
        """List the hotels in a city."""

    toolbox = fc.Toolbox([trip_tools, list_hotels])
    misspelt = step("find_sihgt", city="Dalian", day="2027-05-14")
    no_day = step("book_hotel", city="Dalian", hotel="Pine Lodge")
    for plan, wanted in (
        (trip_plan("Pine Lodge"), []),
        ({"a": misspelt}, ["a"]),
        ({"b": no_day}, ["b"]),
        ({"c": step("list_hotels")}, []),
        ({"b": no_day, **trip_plan("Pine Lodge"), "a": misspelt}, ["b", "a"]),
    ):
        steps = {id: Step(**each) for id, each in plan.items()}
        expect(bad_steps(steps, toolbox), wanted, str(plan))


# %% [markdown]
# ### Exercise 12.3: a tool over an API
#
# An airport's API answers `GET /gates?flight=FL-2210` with `{"gate": "B17"}`, and with `{}` for a
# flight that it does not know. Write `get_gate`, which returns the gate or raises `fc.ToolError`.
# Its HTTP client is `context.state`. The model chooses `flight`, so it may hold any text.
#
# <details><summary>Hint</summary>
#
# Start from `book_flight`, with `context.state.get(...)`. What would an `&` in `flight` do to a URL
# made with an f-string?
#
# </details>
#
# <!-- zh 8bd7a337 -->
# ### 练习 12.3：把 API 接成工具
#
# 机场的 API 对 `GET /gates?flight=FL-2210` 返回 `{"gate": "B17"}`，查不到航班时返回 `{}`。实现 `get_gate`：返回登机口，查不到就抛出 `fc.ToolError`。HTTP 客户端是 `context.state`。`flight` 由模型填写，可能是任意文本。
#
# <details><summary>提示</summary>
#
# 参考 `book_flight`，改用 `context.state.get(...)`。如果用 f-string 拼 URL，而 `flight` 里有个 `&`，会发生什么？
#
# </details>


# %% tags=["exercise"]
def get_gate(flight: str, context: fc.Context) -> str:
    """Get the departure gate of a flight."""
    raise NotImplementedError  # replace this line


# %% tags=["solution"]
def get_gate(flight: str, context: fc.Context) -> str:
    """Get the departure gate of a flight."""
    found = context.state.get("/gates", params={"flight": flight}).raise_for_status().json()
    if not found:
        raise fc.ToolError(f"There is no flight {flight}.", then="ask_user")
    return found["gate"]


# %%
@fc.exercise("12.3")
def check(expect):
    gates = {"FL-2210": {"gate": "B17"}, "FL-8473": {"gate": "C4"}}
    airport = RestAPI({"GET /gates": lambda flight: gates.get(flight, {})})
    try:
        for flight in (*gates, "FL-0000", "FL-2210&"):
            try:
                got = get_gate(flight, fc.Context(state=airport.client))
            except fc.ToolError:
                got = "ToolError"
            expect(got, gates.get(flight, {}).get("gate", "ToolError"), f"get_gate({flight!r})")
    finally:
        airport.close()


# %% [markdown]
# Stuck after the hint? See the [solutions](solutions/12_your_own_agent.ipynb).
#
# That is the course. For your own agent, start with two or three tools in the
# [playground](playground.ipynb), save each conversation that goes wrong as an eval case, and add a
# mechanism only when a case asks for it.
#
# <!-- zh a2884f2d -->
# 看了提示还是没思路？可以看[参考答案](solutions/12_your_own_agent.ipynb)。
#
# 课程到这里就结束了。做自己的智能体时，先在[试验场](playground.ipynb)里从两三个工具开始，每遇到一次出错的对话就存成评测用例，等用例确实需要了，再加新的机制。
