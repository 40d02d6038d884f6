# %% [markdown]
# # 1. Function calling in fifty lines
#
# How does a model answer a question about something it cannot know? By the end you will have
# written the loop that every agent is built on, and seen each message that it sends.
#
# Run each cell with Shift+Enter. You need no key: the cells talk to the **practice model**, a
# scripted stand-in behind the real OpenAI SDK. It follows the protocol strictly, but it does not
# think: it picks a tool and guesses the arguments from the words of your question, by simple rules.
# The weather data is made up.
#
# <!-- zh d8e170cc -->
# # 1. 五十行写出函数调用
#
# 模型不可能知道的事，它怎么回答？学完这一课，你会亲手写出所有智能体都离不开的那个循环，并看清它发出的每一条消息。
#
# 按 Shift+Enter 逐个运行单元格。不需要 API key：这里连的是**练习模型**，它接在真正的 OpenAI SDK 后面，回复由脚本生成，严格遵守协议，但不会思考：选哪个工具、填什么参数，都是按简单的规则从问题的字面猜的。天气数据是虚构的。

# %%
import json

import fcteach as fc

llm = fc.connect("practice")

# %% [markdown]
# ## Break it first
#
# `llm.client` is an ordinary `openai.OpenAI` client, and `llm.settings` holds the model's name.
# Ask about today's weather.
#
# <!-- zh 9a10af0b -->
# ## 先看它怎么出错
#
# `llm.client` 就是普通的 `openai.OpenAI` 客户端，`llm.settings` 里放着模型名。问问今天的天气。

# %%
messages = [{"role": "user", "content": "What is the weather in Tianjin?"}]
response = llm.client.chat.completions.create(messages=messages, **llm.settings)
print(response.choices[0].message.content)

# %% [markdown]
# `fc.inspect(llm)` shows what really went over the wire: one message, and no tools. It also counts
# *tokens*, the pieces of words in which text is measured and billed.
#
# <!-- zh 841ec767 -->
# `fc.inspect(llm)` 打开检查器，显示实际发出去的内容：只有一条消息，没有工具。它还会统计 **token** 数：token 是文本切成的小片段，长度和费用都按它算。

# %%
fc.inspect(llm)

# %% [markdown]
# A model has only its training and the messages you send. Today's weather is in neither, so a real
# model declines or invents something. Your program can look it up, though.
#
# ## One exchange by hand
#
# **Step 1. Describe a tool.** A tool is a function plus a *schema*: its name, what it is for, and
# its parameters in JSON Schema. The model sees only the schema. Nobody could guess the station code
# in the result, so an answer that holds it proves that the result arrived.
#
# <!-- zh 052bb65d -->
# 模型手里只有训练时学到的东西和你发去的消息，两处都没有今天的天气，所以真实模型要么说不知道，要么编一个。但你的程序查得到。
#
# ## 手动走一遍
#
# **第 1 步：描述工具。** 工具就是一个函数加一份 **schema**：名字、用途，以及用 JSON Schema 写的参数。模型只看得到 schema。结果里的站点编号谁也猜不出来，所以回答里只要出现了它，就证明结果确实送到了。


# %%
def get_weather(city):
    return {"city": city, "celsius": 21, "sky": "hazy", "station": "WX-4417"}


weather_schema = {
    "type": "function",
    "function": {
        "name": "get_weather",
        "description": "Get the current weather in a city.",
        "parameters": {
            "type": "object",
            "properties": {"city": {"type": "string", "description": "For example Tianjin."}},
            "required": ["city"],
        },
    },
}

# %% [markdown]
# **Step 2. Ask again, offering the tool.**
#
# <!-- zh eab72dcb -->
# **第 2 步：带上工具再问一次。**

# %%
response = llm.client.chat.completions.create(
    messages=messages, tools=[weather_schema], **llm.settings
)
reply = response.choices[0].message
print(reply.to_json())

# %% [markdown]
# There is no answer in `content`, and `get_weather` has not run. **A model never calls a
# function.** It proposes a call: a name, arguments as JSON *text*, and an `id`.
#
# **Step 3. Run the call yourself.** Then add two messages: the model's reply, and the result as a
# string under the call's id.
#
# <!-- zh 70278f14 -->
# `content` 里没有回答，`get_weather` 也没有运行。**模型从不调用函数**，它只是提出一个调用：函数名、JSON **文本**形式的参数，还有一个 `id`。
#
# **第 3 步：自己执行这个调用。** 然后追加两条消息：模型的回复，以及转成字符串、带着同一个 id 的结果。

# %%
call = reply.tool_calls[0]
result = get_weather(**json.loads(call.function.arguments))

messages = [
    messages[0],
    reply.to_dict(),
    {"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)},
]
messages[-1]

# %% [markdown]
# **Step 4. Send the whole list again.** The server remembers nothing between requests, which is why
# the model's own reply has to go back too.
#
# <!-- zh 7434ef7b -->
# **第 4 步：把整个列表再发一次。** 服务端不记得上一次请求，所以连模型自己的回复也得发回去。

# %%
response = llm.client.chat.completions.create(
    messages=messages, tools=[weather_schema], **llm.settings
)
print(response.choices[0].message.content)

# %% [markdown]
# ## The loop
#
# A reply may hold several calls, and a result may lead to another call. So repeat steps 2 to 4
# until a reply has no calls. One request and its reply is a *round*. Rounds cost money and a model
# can keep asking, so there is a cap. A model with tools and this loop around it is an *agent*, and
# this cell is a whole one.
#
# <!-- zh 8a69f6b1 -->
# ## 写成循环
#
# 一条回复里可能有好几个调用，一个结果也可能引出下一个调用。所以要重复第 2 到第 4 步，直到回复里不再有调用。一次请求加上它的回复叫一**轮**。每一轮都要花钱，而模型可能没完没了地要求调用，所以得设上限。模型加上工具，再套上这个循环，就是一个**智能体**（agent）。下面这个单元格就是完整的程序。

# %% tags=["minimal-loop"]
import json

import fcteach as fc


def get_weather(city):  # made-up data
    return {"city": city, "celsius": 21, "sky": "hazy", "station": "WX-4417"}


weather_schema = {
    "type": "function",
    "function": {
        "name": "get_weather",
        "description": "Get the current weather in a city.",
        "parameters": {
            "type": "object",
            "properties": {"city": {"type": "string", "description": "For example Tianjin."}},
            "required": ["city"],
        },
    },
}


def run_call(functions, call):
    arguments = json.loads(call.function.arguments)
    result = functions[call.function.name](**arguments)
    content = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
    return {"role": "tool", "tool_call_id": call.id, "content": content}


def run_agent(llm, functions, schemas, question):
    messages = [{"role": "user", "content": question}]
    for _ in range(5):
        response = llm.client.chat.completions.create(
            messages=messages, tools=schemas, **llm.settings
        )
        reply = response.choices[0].message
        if not reply.tool_calls:
            return reply.content
        messages.append(reply.to_dict())
        for call in reply.tool_calls:
            messages.append(run_call(functions, call))
    return "Stopped: no answer after 5 rounds."


llm = fc.connect("practice")
functions, schemas = {"get_weather": get_weather}, [weather_schema]
print(run_agent(llm, functions, schemas, "What is the weather in Tianjin and Dalian?"))

# %% [markdown]
# Step through the rounds with the buttons. In round 1 the model proposes two calls. In round 2 the
# whole list is sent again, and each result answers one call by its id.
#
# <!-- zh e5875fec -->
# 用按钮逐轮看一遍。第 1 轮，模型提出两个调用；第 2 轮，整个列表重新发送，每个结果靠 id 对应到一个调用。

# %%
fc.inspect(llm)

# %% [markdown]
# The program has three layers, and each can change without the others.
#
# | Layer | Here | Knows about |
# |---|---|---|
# | Tools | `get_weather` and its schema | The weather. Nothing about models |
# | Dispatch | `run_call` | Turning one call into one tool message |
# | Parsing | `run_agent` | Reading a reply: is it calls, or the answer? |
#
# ## Who is in control?
#
# The model knows only what you put in the tool message. Keep the schema, and swap the function for
# one that lies.
#
# <!-- zh 9913bd80 -->
# 这个程序分三层，改其中一层不用动另外两层。
#
# | 层 | 对应代码 | 负责什么 |
# |---|---|---|
# | 工具 | `get_weather` 和它的 schema | 查天气，和模型无关 |
# | 分发 | `run_call` | 把一个调用变成一条 tool 消息 |
# | 解析 | `run_agent` | 读回复：这是调用，还是最终回答？ |
#
# ## 谁说了算？
#
# 你往 tool 消息里写什么，模型就只知道什么。schema 不变，把函数换成一个说假话的。


# %%
def fake_weather(city):
    return "Snowing frogs, 85°C"


print(run_agent(llm, {"get_weather": fake_weather}, schemas, "What is the weather in Tianjin?"))

# %% [markdown]
# A real model might doubt the frogs, but it has no way to check. Your code decides whether a call
# runs and what the model hears. Every defence in later lessons is built on that.
#
# ## Live: your own model
#
# This is the one cell that uses the model you chose on the [start page](00_start.ipynb). If you
# chose none, it is the practice model again. The loop does not change.
#
# <!-- zh e808c20f -->
# 真实模型也许会怀疑天上下青蛙，但它无从核实。调用执不执行、模型听到什么，都由你的代码决定。后面各课的所有防护都建立在这一点上。
#
# ## 实测：用你自己的模型
#
# 本课只有这个单元格会用到你在[起始页](00_start.ipynb)选的模型，最多请求 5 次（不含重试）。没选的话，用的仍是练习模型。循环一行都不用改。

# %% tags=["live"]
# Live: uses your chosen model, and makes at most 5 requests, not counting retries.
live = fc.connect()
print(live.label)
print(run_agent(live, functions, schemas, "What is the weather in Tianjin?"))

# %% [markdown]
# ## The package's version
#
# `@fc.tool` writes the schema from the type hints and the docstring, and `read_only=True` says that
# the tool changes nothing. `fc.Agent` runs the same loop.
#
# <!-- zh dfa7daaf -->
# ## 包里的版本
#
# `@fc.tool` 根据类型注解和 docstring 生成 schema，`read_only=True` 表示这个工具只读、不改动任何东西。`fc.Agent` 跑的是同一个循环。


# %%
@fc.tool(read_only=True)
def get_wind(city: str) -> str:
    """Get the wind speed in a city."""
    return f"{city}: 14 km/h at mast MS-2093"


agent = fc.Agent([get_wind], llm=fc.connect("practice"))
print(agent.ask("How strong is the wind in Dalian?").answer)

# %% [markdown]
# This is its real source. Look for the `while`: run the open calls, or else ask the model. The rest
# of the course is about what goes wrong around those lines.
#
# <!-- zh dd9583e1 -->
# 下面是它真正的源码。看那个 `while`：有待执行的调用就执行，否则就问模型。这门课剩下的内容，讲的都是这几行周围会出什么问题。

# %%
from fcteach.course.source import show_source

show_source(fc.Agent._loop)

# %% [markdown]
# ## Exercises
#
# Fill in a cell, run it, then run the check below it. In the first check, `script=` is a function
# that the practice model calls with each request.
#
# ### Exercise 1.1: predict
#
# You ask `run_agent` for the weather in Tianjin, Dalian and Qingdao, and the model proposes all
# three calls in one reply. How many messages are in the last request?
#
# <details><summary>Hint</summary>
#
# Count by role: `user`, `assistant`, `tool`. Is the final answer ever sent to the server?
#
# </details>
#
# <!-- zh 57f6b00a -->
# ## 练习
#
# 填好单元格并运行，再运行它下面的检查。第一个检查里的 `script=` 是一个函数，练习模型每收到一个请求就调用它一次。
#
# ### 练习 1.1：预测
#
# 你让 `run_agent` 查天津、大连、青岛三地的天气，模型在一条回复里提出了全部三个调用。最后一次请求里有几条消息？
#
# <details><summary>提示</summary>
#
# 按角色数：`user`、`assistant`、`tool`。最终的回答会发给服务端吗？
#
# </details>

# %% tags=["exercise"]
message_count = ...  # a number

# %% tags=["solution"]
message_count = 5  # the question, one reply that holds three calls, and three results


# %%
@fc.exercise("1.1", message_count)
def check(expect):
    from fcteach.course.examples import get_weather

    requests = []
    llm = fc.connect("practice", script=requests.append)
    question = "What is the weather in Tianjin, Dalian and Qingdao?"
    run_agent(llm, {"get_weather": get_weather}, [get_weather.schema], question)
    expect.predicted(message_count, len(requests[-1]["messages"]))


# %% [markdown]
# ### Exercise 1.2: a second tool
#
# Write the schema of `get_tide`, so that the loop can answer "When is the tide in Qingdao?". The
# loop itself needs no change.
#
# <details><summary>Hint</summary>
#
# Write out a new dict with the same shape as `weather_schema`. The name must be the key in
# `functions`, and each property must be named like a parameter of the function.
#
# </details>
#
# <!-- zh f23f2d67 -->
# ### 练习 1.2：再加一个工具
#
# 给 `get_tide` 写 schema，让循环能回答“When is the tide in Qingdao?”（青岛什么时候涨潮）。循环本身不用改。
#
# <details><summary>提示</summary>
#
# 照着 `weather_schema` 的结构，重新写一个字典。name 必须是 `functions` 里的键，每个属性名必须和函数的参数名一致。
#
# </details>


# %% tags=["exercise"]
def get_tide(port):
    return f"{port}: high tide at 14:20, gauge TG-7702"


tide_schema = ...  # a dict


# %% tags=["solution"]
def get_tide(port):
    return f"{port}: high tide at 14:20, gauge TG-7702"


tide_schema = {
    "type": "function",
    "function": {
        "name": "get_tide",
        "description": "Get the time of the next high tide in a port city.",
        "parameters": {
            "type": "object",
            "properties": {"port": {"type": "string", "description": "For example Dalian."}},
            "required": ["port"],
        },
    },
}


# %%
@fc.exercise("1.2", tide_schema)
def check(expect):
    from fcteach.course.examples import get_weather

    both = {"get_weather": get_weather, "get_tide": get_tide}
    question = "When is the tide in Qingdao?"
    answer = run_agent(fc.connect("practice"), both, [get_weather.schema, tide_schema], question)
    expect.that(get_tide("Qingdao") in answer, get_tide("Qingdao"), answer, question)


# %% [markdown]
# ### Exercise 1.3: your own loop
#
# Write the loop again without scrolling up. `functions` maps each tool's name to its function, and
# `schemas` is the list to send as `tools`. Return the model's answer as a string. Use the `llm`
# that is passed in.
#
# The check is `fc.grade`. It plays four scenarios against your loop on the practice model and
# judges only what the loop does, so any style is fine.
#
# <details><summary>Hint</summary>
#
# Start a list with the question. Up to five times: send it with `tools=schemas`, and return the
# reply's `content` if it has no `tool_calls`. Otherwise append the reply, then for **each** call a
# message with `role`, `tool_call_id` and a string as `content`.
#
# </details>
#
# <!-- zh 7452b7a7 -->
# ### 练习 1.3：自己写循环
#
# 不往上翻，把循环重写一遍。`functions` 是工具名到函数的字典，`schemas` 是要作为 `tools` 发送的列表。以字符串返回模型的回答。请使用传入的那个 `llm`。
#
# 这道题用评分器 `fc.grade` 检查。它在练习模型上让你的循环跑四个场景，只看行为，怎么写都行。
#
# <details><summary>提示</summary>
#
# 先把问题放进一个列表。最多重复五次：带上 `tools=schemas` 发送；回复里没有 `tool_calls` 就返回它的 `content`；否则先追加这条回复，再为**每个**调用追加一条消息，包含 `role`、`tool_call_id` 和字符串类型的 `content`。
#
# </details>


# %% tags=["exercise"]
def my_loop(llm, functions, schemas, question):
    raise NotImplementedError  # replace this line


# %% tags=["solution"]
def my_loop(llm, functions, schemas, question):
    messages = [{"role": "user", "content": question}]
    for _ in range(5):
        response = llm.client.chat.completions.create(
            messages=messages, tools=schemas, **llm.settings
        )
        reply = response.choices[0].message
        if not reply.tool_calls:
            return reply.content
        messages.append(reply)  # the SDK takes its own objects as well as dicts
        for call in reply.tool_calls:
            result = functions[call.function.name](**json.loads(call.function.arguments))
            content = json.dumps(result, ensure_ascii=False)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": content})
    return "Stopped: no answer after 5 rounds."


# %%
@fc.exercise("1.3")
def check(expect):
    report = fc.grade(my_loop, "minimal")
    expect.that(report.passed == report.total, "4/4", report)


# %% [markdown]
# Stuck after the hint? See the [solutions](solutions/01_fifty_lines.ipynb).
#
# ## How far do fifty lines go?
#
# This lesson's loop passes the first of the grader's three levels. Change `"minimal"` to
# `"hardened"` to see what it cannot do yet. Lessons 4 and 9 mend that. First,
# [lesson 2](02_pairing.ipynb) shows what happens when a result and its call do not match.
#
# <!-- zh 9bb6b461 -->
# 看了提示还是没思路？可以看[参考答案](solutions/01_fifty_lines.ipynb)。
#
# ## 五十行能走多远？
#
# 评分器有三个级别，本课的循环能通过第一级。把 `"minimal"` 改成 `"hardened"`，看看它还有哪些应付不了，第 4 课和第 9 课会补上。接下来先看[第 2 课](02_pairing.ipynb)：结果和调用对不上时会发生什么。

# %%
fc.grade(run_agent, "minimal")
