# %% [markdown]
# # 5. When calls fail
#
# The model names a tool that does not exist, or the tool itself raises. What should your loop do?
# By the end, every failed call will turn into a result that the model can act on, and you will know
# why the popular alternative, rolling back, can charge a customer twice.
#
# All the data is made up. The failures are **scripted**: the practice model makes each mistake, and
# recovers from it, by rule. That shows what your code must handle, not how often a real model needs
# it.
#
# <!-- zh fbc9b161 -->
# # 5. 调用失败了怎么办
#
# 模型点名要一个不存在的工具，或者工具自己抛了异常，循环该怎么办？学完这一课，你能把每个失败的调用变成一条模型用得上的结果，也会明白为什么流行的“出错就回滚”会让顾客被扣两次钱。
#
# 数据都是虚构的。故障都由**脚本生成**：练习模型按规则犯错，也按规则改正。它说明的是你的代码必须处理什么，而不是真实模型多久错一次。

# %%
import json
import sqlite3

import fcteach as fc
import matplotlib.pyplot as plt
import openai
from fcteach import practice
from fcteach.course.examples import get_weather
from fcteach.course.source import show_source

# %% [markdown]
# ## Break it first
#
# This is lesson 1's loop with two small changes. The tools come in a toolbox, as in lesson 3. And
# the dispatch layer is a parameter, because it is the part that this lesson replaces.
#
# <!-- zh f014df34 -->
# ## 先看它怎么出错
#
# 下面是第 1 课的循环，只改了两处：工具像第 3 课那样放在工具箱里；分发层变成了参数，因为这一课要换的正是它。


# %%
def trusting(box, call):
    return box.functions[call.name](**json.loads(call.arguments))


def run_agent(llm, box, question, dispatch):
    messages = [{"role": "user", "content": question}]
    for _ in range(5):
        response = llm.client.chat.completions.create(
            messages=messages, tools=box.schemas, **llm.settings
        )
        reply = response.choices[0].message
        if not reply.tool_calls:
            return reply.content
        results = [
            {"role": "tool", "tool_call_id": call.id, "content": str(dispatch(box, call.function))}
            for call in reply.tool_calls
        ]
        messages += [reply.to_dict(), *results]
    return "Stopped: no answer after 5 rounds."


# %% [markdown]
# `trusting` has one line, and three ways to fail: the name, the arguments and the function.
# `faults=` names a mistake for the practice model to make.
#
# <!-- zh d7081367 -->
# `trusting` 只有一行，却有三个地方会出错：名字、参数、函数本身。`faults=` 用来指定练习模型要犯哪种错。


# %%
def get_tide(city: str) -> str:
    """Get the time of the next high tide in a city."""
    raise ConnectionError("no answer from https://tides.example/v1?key=made-up-secret")


box = fc.Toolbox([get_weather, get_tide])
WEATHER, TIDE = "What is the weather in Tianjin?", "When is the tide in Qingdao?"
failures = [("unknown_tool", WEATHER), ("bad_json", WEATHER), ([], TIDE)]

for faults, question in failures:
    try:
        run_agent(fc.connect("practice", faults=faults), box, question, trusting)
    except (KeyError, ValueError, ConnectionError) as error:
        print(f"{type(error).__name__}: {error}")

# %% [markdown]
# Each one ends the program, and the model never hears of it. A common tip is to catch the exception
# and report it in a `system` message. Try that on the misspelt call.
#
# <!-- zh 0418860e -->
# 每一种都会让程序直接退出，而模型毫不知情。网上常见的建议是：捕获异常，再用一条 `system` 消息告诉模型。拿那个拼错的调用试试。

# %%
llm = fc.connect("practice", faults="unknown_tool")
messages = [{"role": "user", "content": WEATHER}]
response = llm.client.chat.completions.create(messages=messages, tools=box.schemas, **llm.settings)
messages.append(response.choices[0].message.to_dict())
messages.append({"role": "system", "content": "There is no tool get_weatherr."})
try:
    llm.client.chat.completions.create(messages=messages, tools=box.schemas, **llm.settings)
except openai.BadRequestError as error:
    print(type(error).__name__, error.status_code)
fc.inspect(llm)

# %% [markdown]
# The call has no result, which is lesson 2's 400. **A failure is a result.** It goes in the tool
# message, under the call's id, like any other.
#
# ## The three defences
#
# Check the name, check the JSON, catch the exception. Each returns text and raises nothing.
#
# - **The name.** List the real ones, so that the model has something to choose from.
# - **The JSON.** Do not mend it. `{"amount": 15` may be the start of 1500. Also take it out of the
#   history: many servers parse old calls too, so one bad string would get every later request a 400.
# - **The exception.** Send its kind, not its text. The tide service's error holds a key, and whatever
#   the model reads goes to the provider and may be repeated to the user. Keep the traceback in your own log.
#
# <!-- zh 5e1a3dda -->
# 这个调用没有结果，于是得到了第 2 课的 400。**失败也是一种结果**，和其他结果一样，要带着调用的 id 放进 tool 消息。
#
# ## 三道防护
#
# 查名字，查 JSON，捕获异常。每一道都返回文本，不往外抛。
#
# - **名字。** 把真实存在的名字列出来，模型才有得选。
# - **JSON。** 不要替它修补，`{"amount": 15` 可能是 1500 的前半截。还要把它从历史里换掉：很多服务端会解析历史里的调用，留着一个坏字符串，之后每次请求都是 400。
# - **异常。** 只发类型，不发内容。潮汐服务的报错里带着 API key，而模型读到的东西都会发给服务商，还可能被它复述给用户。traceback 记到你自己的日志里。


# %%
def defended(box, call):
    if call.name not in box.functions:
        return f"Error: unknown tool. Available: {', '.join(box.functions)}."
    try:
        arguments = json.loads(call.arguments)
    except ValueError:
        call.arguments = "{}"  # this is what goes into the history
        return "Error: the arguments are not valid JSON. Send the call again."
    try:
        return box.functions[call.name](**arguments)
    except fc.ToolError as error:  # text that was written for the model: see below
        return f"Error: {error}"
    except Exception as error:
        return f"Error: the tool failed with {type(error).__name__}."


for faults, question in failures:
    print(run_agent(fc.connect("practice", faults=faults), box, question, defended))

# %% [markdown]
# Two questions get their answer, at the cost of one more round. The third cannot be answered, and
# the user is told so.
#
# ## Valid JSON, wrong value
#
# The user wants something "a bit cheaper", and the model passes those words on as the price. A
# function given as `script=` stages that. Where it returns `None`, the practice model follows its
# own rules. `@box.add` puts one more tool in the toolbox.
#
# <!-- zh 55a899ee -->
# 前两个问题多花一轮就得到了回答。第三个确实答不了，用户也得到了明确的说法。
#
# ## JSON 合法，值却不对
#
# 用户想要“便宜一点的”，模型就把这几个字当成价格传了进来。这一幕由传给 `script=` 的函数安排；它返回 `None` 时，练习模型就按自己的规则走。`@box.add` 往工具箱里再加一个工具。

# %%
shop = sqlite3.connect(":memory:")
shop.execute("CREATE TABLE earbuds (name TEXT, price INTEGER)")
shop.execute("INSERT INTO earbuds VALUES ('EB-310', 299), ('EB-720', 899), ('EB-990', 4999)")


@box.add
def search_earbuds(max_price: int) -> list:
    """Search for earbuds that cost at most max_price yuan."""
    return shop.execute("SELECT * FROM earbuds WHERE price <= ?", [max_price]).fetchall()


def vague(request):
    last = request["messages"][-1]
    if last["role"] == "user":
        return practice.call("search_earbuds", max_price="a bit cheaper")
    return None if last["content"].startswith("Error") else f"These match: {last['content']}"


CHEAPER = "Search for earbuds a bit cheaper than mine, under 800 yuan."
print(run_agent(fc.connect("practice", script=vague), box, CHEAPER, defended))

# %% [markdown]
# Nothing raised, and the 4,999-yuan pair came back as a match: to SQLite, every number is less than
# any text. Python does not enforce `max_price: int`, and by default the server does not either.
# So check the arguments against the very schema that the model was sent, before the function runs.
#
# <!-- zh 816470bd -->
# 没有任何异常，4999 元的那款却被当成了符合条件的结果：在 SQLite 里，任何数字都小于任何文本。Python 不会强制执行 `max_price: int`，服务端默认也不管。所以要在函数运行之前，用发给模型的那份 schema 校验参数。

# %%
from jsonschema import Draft202012Validator


def validated(box, call):
    try:
        schema, arguments = box[call.name].parameters, json.loads(call.arguments)
    except (KeyError, ValueError):
        return defended(box, call)  # it has an answer for both
    errors = Draft202012Validator(schema).iter_errors(arguments)
    if mistakes := [f"{error.json_path}: {error.message}" for error in errors]:
        return f"Error: not run. {'; '.join(mistakes)}. Correct the call."
    return defended(box, call)


llm = fc.connect("practice", script=vague)
print(run_agent(llm, box, CHEAPER, validated))
fc.inspect(llm)

# %% [markdown]
# ## Errors that the model can act on
#
# "The tool failed with KeyError" is safe, and of little use. A good error says what was wrong, what
# is allowed, and what to do next. Only the tool knows that, so it needs a way to speak:
# `fc.ToolError` is the one exception whose text `defended` passes on.
#
# <!-- zh 18b6f1d7 -->
# ## 让模型知道下一步怎么做
#
# “The tool failed with KeyError”很安全，但没什么用。好的报错要说清三件事：哪里错了，允许什么，接下来怎么做。这些只有工具自己知道，所以得给它一个发言的渠道：`defended` 只会转发 `fc.ToolError` 这一种异常的内容。

# %%
FERRIES = {"Dalian": "FR-208 at 19:30", "Yantai": "FR-511 at 08:15"}


def get_ferry(city: str) -> str:
    """Get the next ferry to a city."""
    return FERRIES[city]


FERRY = "When is the ferry to Dallian?"
print(run_agent(fc.connect("practice"), fc.Toolbox([get_ferry]), FERRY, validated))


@box.add
def get_ferry(city: str) -> str:
    """Get the next ferry to a city."""
    if city not in FERRIES:
        raise fc.ToolError(f"No ferry goes to {city}. Use one of: {', '.join(FERRIES)}.")
    return FERRIES[city]


print(run_agent(fc.connect("practice"), box, FERRY, validated))

# %% [markdown]
# ### When only the user knows
#
# "Book a room for next week." Which day is that? If the error says only "not a date", the easy way
# out for a model is to pick one, and its guess passes validation. So say twice that it should ask:
# in the description, and in the error. The model's question to the user is scripted here.
#
# <!-- zh 0f74d331 -->
# ### 只有用户才知道的事
#
# “帮我订下周的房间。”下周哪一天？如果报错只说“这不是日期”，模型最省事的办法就是随便挑一天，而它猜的日期能通过校验。所以要在两处告诉它去问用户：描述里说一次，报错里再说一次。这里模型反问用户的那句话是脚本生成的。

# %%
from datetime import date


def book_room(day: str) -> str:
    """Book a room for one day, given as YYYY-MM-DD. If the user named no exact day, ask."""
    try:
        return f"Booked RM-5520 for {date.fromisoformat(day)}"
    except ValueError:
        raise fc.ToolError(f"{day!r} is not one day. Do not guess: ask the user.") from None


script = [practice.call("book_room", day="next week"), "Which day next week would you like?"]
llm = fc.connect("practice", script=script)
print(run_agent(llm, fc.Toolbox([book_room]), "Book a room for next week.", validated))
fc.inspect(llm)

# %% [markdown]
# Asking needs no new machinery. The question is an ordinary answer, and the user's reply is the
# next user message. An instruction is no guarantee, though: lesson 7 has a person approve such
# calls.
#
# ### When there is a second source
#
# The tide service is down, and no wording will mend that. A *fallback* tries another source before
# the model hears of a failure. Its result says that it is second best, so the answer can say so
# too.
#
# <!-- zh fee1f00b -->
# 反问不需要任何新机制：这句反问就是一条普通的回答，用户的答复就是下一条 user 消息。不过，叮嘱不等于保证，第 7 课会让人来批准这类预订。
#
# ### 还有别的数据源时
#
# 潮汐服务挂了，报错写得再好也没用。**备用方案**是在告诉模型失败之前，先试另一个数据源。它的结果要注明自己是退而求其次，回答里才能如实转告。

# %%
from functools import wraps


def with_fallback(function, fallback):
    @wraps(function)  # keeps the name, the hints and the docstring, and so the schema
    def either(**arguments):
        try:
            return function(**arguments)
        except ConnectionError:
            return fallback(**arguments)

    return either


def tide_table(city):
    return f"{city}: about 14:20, from printed table TT-88. The live service is down."


better_box = fc.Toolbox(
    [get_weather, with_fallback(get_tide, tide_table), search_earbuds, get_ferry]
)
print(run_agent(fc.connect("practice"), better_box, TIDE, validated))

# %% [markdown]
# ## Before and after
#
# Run the failures again, adding one thing at a time. Each square is a real run, judged by what
# reached the user; *told* is an honest report of the failure. The ferry tool is the one with a
# `ToolError`.
#
# <!-- zh e308b1e6 -->
# ## 前后对比
#
# 把这些故障再跑一遍，每次只多加一样东西。图里每一格都是实际运行的结果，按用户最终看到了什么来判定：crash 是崩溃，wrong 是答错，told 是如实告知失败，right 是答对。轮渡工具用的是会抛 `ToolError` 的那一版。

# %%
scenarios = {  # the staging, the question, and what a right answer holds
    "get_weatherr": ({"faults": "unknown_tool"}, WEATHER, get_weather("Tianjin")),
    "bad JSON": ({"faults": "bad_json"}, WEATHER, get_weather("Tianjin")),
    "Dallian": ({}, FERRY, "FR-208"),
    "a bit cheaper": ({"script": vague}, CHEAPER, str(search_earbuds(800))),
    "service down": ({}, TIDE, "TT-88"),
}
stages = {
    "lesson 1": (box, trusting),
    "three defences": (box, defended),
    "+ validation": (box, validated),
    "+ fallback": (better_box, validated),
}


def outcome(staging, question, proof, box, dispatch):
    try:
        answer = run_agent(fc.connect("practice", **staging), box, question, dispatch)
    except Exception:
        return "crash"
    return "right" if proof in answer else "told" if "Error" in answer else "wrong"


grid = [[outcome(*case, *stage) for stage in stages.values()] for case in scenarios.values()]

# %%
COLOURS = {"crash": "#f4a582", "wrong": "#d6604d", "told": "#f0f0f0", "right": "#92c5de"}
figure, axes = plt.subplots(figsize=(7, 2.4))
axes.table(
    grid,
    cellColours=[[COLOURS[cell] for cell in row] for row in grid],
    rowLabels=list(scenarios),
    colLabels=list(stages),
    cellLoc="center",
    bbox=(0, 0, 1, 1),
)
axes.set_title("What the user gets (scripted failures)")
axes.axis("off")
plt.show()

# %% [markdown]
# ## Rollback, and where it pays twice
#
# Another common tip: remember the messages before each round, and go back to them if any call
# fails. The history stays clean, and the model starts afresh. Here it pays for an order and sends
# the receipt, and the mail server fails once.
#
# <!-- zh cc21bb46 -->
# ## 回滚，以及它怎么让人付两次钱
#
# 还有一条常见的建议：每轮之前给消息存个快照，只要有调用失败就退回去。这样历史干干净净，模型可以重新来过。下面让它付款并发送收据，而邮件服务器会失败一次。


# %%
def checkout(mail_failures):
    """Two tools, and the list of the payments that they make."""
    payments, mails = [], []

    def pay_order(order_id: str) -> str:
        """Pay for an order."""
        payments.append(order_id)
        return f"Paid, transaction TX-{7300 + len(payments)}"

    def send_receipt(order_id: str) -> str:
        """Send the receipt for an order."""
        mails.append(order_id)
        if len(mails) <= mail_failures:
            raise fc.ToolError("The mail server is busy. Try again.")
        return "Sent"

    return fc.Toolbox([pay_order, send_receipt]), payments


PAY = "Pay order A-1001 and send the receipt for order A-1001."


# %%
def run_with_rollback(llm, box, question, dispatch):
    messages = [{"role": "user", "content": question}]
    for _ in range(5):
        response = llm.client.chat.completions.create(
            messages=messages, tools=box.schemas, **llm.settings
        )
        reply = response.choices[0].message
        if not reply.tool_calls:
            return reply.content
        results = [
            {"role": "tool", "tool_call_id": call.id, "content": str(dispatch(box, call.function))}
            for call in reply.tool_calls
        ]
        if not any(result["content"].startswith("Error") for result in results):  # the one change
            messages += [reply.to_dict(), *results]
    return "Stopped: no answer after 5 rounds."


for loop in (run_with_rollback, run_agent):
    till, payments = checkout(mail_failures=1)
    loop(fc.connect("practice"), till, PAY, validated)
    print(f"{loop.__name__}: payments = {payments}")

# %% [markdown]
# Rolling back the messages does not roll back the bank. The model lost the only record of the
# payment, so it paid again. A cleverer model would know no better. Roll back only a round in which
# every call was read-only. For the same reason, never fall back after a write that may have gone
# through.
#
# ## The package's version
#
# `fc.Agent` has the three defences and validation by default. Each is a *guard*: a function that
# gets the request, and calls `proceed` to pass it on towards the tool. This one checks names and
# arguments.
#
# <!-- zh a11b821c -->
# 消息能回滚，银行不能。模型丢掉了那笔付款的唯一记录，只好再付一次，换成哪个模型都一样。只有整轮调用都是只读的，才可以回滚。同理，写操作只要有可能已经生效，就不能再走备用方案。
#
# ## 包里的版本
#
# 三道防护和参数校验，`fc.Agent` 默认都有。每一道都是一个**守卫**：它是个函数，拿到请求后调用 `proceed`，把请求继续往工具那边传。下面这个守卫负责检查名字和参数。

# %%
show_source(fc.guards.PRESET["validate"])

# %% [markdown]
# A `ToolError` also promises that the tool changed nothing, and `then=` adds the next step:
#
# | `then=` | Use it when |
# |---|---|
# | `"fix_arguments"` | The model can put the call right by itself |
# | `"ask_user"` | Only the user knows |
# | `"try_later"` | The same call may work in a while |
# | `"give_up"` | Nothing will help |
#
# For any other exception the model gets the kind, and you get the traceback in the inspector. A
# fallback is an option of the tool. Here are three failures in one question; *refused* marks a call
# that a guard stopped before it ran.
#
# <!-- zh ce3e60a9 -->
# 抛出 `ToolError` 同时也是在承诺“我什么都没改”。`then=` 用来补上下一步：
#
# | `then=` | 什么时候用 |
# |---|---|
# | `"fix_arguments"` | 模型自己就能把调用改对 |
# | `"ask_user"` | 只有用户知道 |
# | `"try_later"` | 过一会儿再调也许就好了 |
# | `"give_up"` | 怎么都没用 |
#
# 其他异常，模型只会知道类型，traceback 留在检查器里给你看。备用方案是工具的一个选项。下面在一个问题里同时安排三种故障；还没执行就被守卫拦下的调用，检查器会单独标出。

# %%
tide = fc.tool(get_tide, read_only=True, fallback=tide_table)
llm = fc.connect("practice", faults=["unknown_tool", "bad_json"])
agent = fc.Agent([get_weather, tide], llm=llm)
print(agent.ask("What is the weather in Tianjin, and when is the tide in Qingdao?").answer)
fc.inspect(agent)

# %% [markdown]
# Rollback is off unless you ask for it. Even then it leaves alone any round that has a write, so
# the order is paid once.
#
# <!-- zh a36e4fad -->
# 回滚默认不开。即使开了，含有写操作的那一轮它也不会动，所以订单只付一次。

# %%
till, payments = checkout(mail_failures=1)
agent = fc.Agent(till, llm=fc.connect("practice"), guards=[fc.guards.rollback])
print(agent.ask(PAY).answer)
print(f"payments = {payments}")

# %% [markdown]
# ## Live: does your model use the error?
#
# No ferry goes to Qingdao. A model may tell you so, try the other ports, or invent a sailing. See
# which yours does.
#
# <!-- zh 3ca961c6 -->
# ## 实测：你的模型会利用报错吗？
#
# 没有去青岛的轮渡。模型可能如实告诉你，可能改查别的港口，也可能编一个班次。看看你的模型是哪一种。这个单元格最多请求 3 次（不含重试）。

# %% tags=["live"]
# Live: uses your chosen model, and makes at most 3 requests, not counting retries.
live = fc.Agent([get_ferry], llm=fc.connect(), max_rounds=2)
print(repr(live.ask("When is the next ferry to Qingdao?")))
fc.inspect(live)

# %% [markdown]
# ## Exercises
#
# ### Exercise 5.1: predict
#
# The mail server now stays down all day, and `run_with_rollback` is asked to pay and send the
# receipt. How many payments does it make?
#
# <details><summary>Hint</summary>
#
# What does the second request hold that the first did not? What ends the loop?
#
# </details>
#
# <!-- zh 7644f15a -->
# ## 练习
#
# ### 练习 5.1：预测
#
# 这回邮件服务器一整天都不通。让 `run_with_rollback` 付款并发送收据，它会付几次款？
#
# <details><summary>提示</summary>
#
# 第二次请求比第一次多了什么？循环最后是因为什么结束的？
#
# </details>

# %% tags=["exercise"]
payment_count = ...  # a number

# %% tags=["solution"]
payment_count = 5  # every request is the same as the first, until the round cap


# %%
@fc.exercise("5.1", payment_count)
def check(expect):
    till, payments = checkout(mail_failures=1000)
    run_with_rollback(fc.connect("practice"), till, PAY, validated)
    expect.predicted(payment_count, len(payments))


# %% [markdown]
# ### Exercise 5.2: stranger arguments
#
# Some servers send a blank string for a tool that has no parameters, and a model can send valid
# JSON that is no object. Write `parse_arguments(text)`. It returns a dict, and `{}` for blank text.
# For anything else it raises `fc.ToolError`.
#
# <details><summary>Hint</summary>
#
# Three steps: is `text.strip()` empty, does `json.loads` raise, is the value a `dict`?
#
# </details>
#
# <!-- zh 0efed960 -->
# ### 练习 5.2：更古怪的参数
#
# 工具没有参数时，有的服务端会发来一个空白字符串；模型也可能发来合法但不是对象的 JSON。请写 `parse_arguments(text)`：正常时返回 dict，空白文本返回 `{}`，其他情况一律抛出 `fc.ToolError`。
#
# <details><summary>提示</summary>
#
# 分三步：`text.strip()` 是不是空的？`json.loads` 会不会抛异常？解析出来的是不是 `dict`？
#
# </details>


# %% tags=["exercise"]
def parse_arguments(text):
    raise NotImplementedError  # replace this line


# %% tags=["solution"]
def parse_arguments(text):
    try:
        arguments = json.loads(text.strip() or "{}")
    except ValueError:
        raise fc.ToolError("The arguments are not valid JSON. Send the call again.") from None
    if not isinstance(arguments, dict):
        raise fc.ToolError('The arguments must be a JSON object, such as {"city": "Tianjin"}.')
    return arguments


# %%
@fc.exercise("5.2")
def check(expect):
    good = {'{"city": "天津", "live": true}': {"city": "天津", "live": True}, "": {}, " \n": {}}
    for text, wanted in good.items():
        expect(parse_arguments(text), wanted, f"parse_arguments({text!r})")
    for text in ('{"amount": 15', "{'city': 'Dalian'}", '["Dalian"]', '"Dalian"', "[]", "0"):
        try:
            got = parse_arguments(text)
        except Exception as error:
            got = error
        expect.that(
            isinstance(got, fc.ToolError), "fc.ToolError", got, f"parse_arguments({text!r})"
        )


# %% [markdown]
# ### Exercise 5.3: keep the promise
#
# Write `reserve(wanted, free)`, which takes the seats in the list `wanted` out of the set `free`.
# If any of them is not free, raise a `ToolError` that names that seat and the free ones. Remember
# what a `ToolError` promises.
#
# <details><summary>Hint</summary>
#
# Check every seat before you take the first. Otherwise the model tries again, and finds its own
# half-made reservation in the way.
#
# </details>
#
# <!-- zh c54386c5 -->
# ### 练习 5.3：说到做到
#
# 写 `reserve(wanted, free)`，把列表 `wanted` 里的座位从集合 `free` 中拿走。只要有一个座位不是空的，就抛出 `ToolError`，写明是哪个座位，以及还有哪些空座。别忘了 `ToolError` 承诺了什么。
#
# <details><summary>提示</summary>
#
# 先把所有座位查完，再动手拿第一个。否则模型重试时，会被它自己订了一半的座位挡住。
#
# </details>


# %% tags=["exercise"]
def reserve(wanted, free):
    raise NotImplementedError  # replace this line


# %% tags=["solution"]
def reserve(wanted, free):
    if taken := [seat for seat in wanted if seat not in free]:
        text = f"Not free: {', '.join(taken)}. Free: {', '.join(sorted(free))}."
        raise fc.ToolError(text, then="ask_user")
    free.difference_update(wanted)
    return f"Reserved {', '.join(wanted)}"


# %%
@fc.exercise("5.3")
def check(expect):
    free = {"1A", "1B", "2C", "3D"}
    reserve(["1A", "3D"], free)
    expect(sorted(free), ["1B", "2C"], "reserve(['1A', '3D'], free); free")
    case = "reserve(['1B', '9F'], free)"
    try:
        got = reserve(["1B", "9F"], free)
    except fc.ToolError as error:
        got = error
    expect.that(isinstance(got, fc.ToolError), "fc.ToolError", got, case)
    expect(sorted(free), ["1B", "2C"], f"{case}; free")
    expect.that("9F" in str(got) and "2C" in str(got), "... 9F ... 1B, 2C ...", str(got), case)


# %% [markdown]
# Stuck after the hint? See the [solutions](solutions/05_when_calls_fail.ipynb).
#
# Next: [lesson 6](06_limits.ipynb), on calls that never fail and never end.
#
# <!-- zh 3420fe6d -->
# 看了提示还是没思路？可以看[参考答案](solutions/05_when_calls_fail.ipynb)。
#
# 下一课：[第 6 课](06_limits.ipynb)，讲那些不报错、却也停不下来的调用。
