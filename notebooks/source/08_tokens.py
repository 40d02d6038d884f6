# %% [markdown]
# # 8. Tokens
#
# You asked a question of seven words. Why were you billed for thousands of tokens? Every request
# carries every tool's schema, the whole history and every result in it. You will shrink all three,
# without breaking the conversation.
#
# The data is made up and the replies are **scripted**. Each model has its own tokenizer, so the
# counts here are estimates: one token for three bytes of JSON.
#
# <!-- zh d861d458 -->
# # 8. token 都花在哪了
#
# 只问了一句话，为什么被收了几千个 token 的钱？因为每次请求都带着所有工具的 schema、完整的历史，以及历史里的每一条结果。这一课要把这三样都缩小，同时不弄坏对话。
#
# 数据是虚构的，回复由**脚本生成**。每个模型的分词器都不一样，所以这里的数字都是估算：JSON 每三个字节算一个 token。

# %%
import json
import re
from itertools import product

import fcteach as fc
import matplotlib.pyplot as plt
import openai
from fcteach.course.examples import TOOLS, get_weather
from fcteach.course.source import show_source
from fcteach.i18n import say
from fcteach.text import estimate_tokens

# %% [markdown]
# ## Break it first
#
# A company's assistant collects tools quickly: five actions on each of nineteen kinds of record,
# and the five example tools, make a hundred.
#
# <!-- zh 6a6313d0 -->
# ## 先看它怎么出错
#
# 公司内部助手的工具涨得很快：十九种记录，每种五个操作，再加上五个示例工具，就是一百个。

# %%
RECORDS = {
    "shop": ["order", "product", "coupon", "refund", "parcel"],
    "sales": ["customer", "lead", "contract", "quote", "invoice"],
    "office": ["meeting", "document", "task", "expense", "holiday"],
    "it": ["server", "backup", "laptop", "licence"],
}


def company_tool(verb, record, group):
    def function(record_id: str) -> str:
        return f"{verb} {record} {record_id}: done"

    text = f"{verb.title()} one {record} by its id. Ids look like AB-1234, and are case-sensitive."
    options = {"name": f"{verb}_{record}", "description": text, "group": group}
    return fc.tool(function, read_only=verb == "get", **options)


VERBS = ["get", "copy", "approve", "archive", "delete"]
tools = []
for group, records in RECORDS.items():
    tools += [company_tool(verb, record, group) for record, verb in product(records, VERBS)]
tools += TOOLS
box = fc.Toolbox(tools)
len(box)

# %%
QUESTION = "What is the weather like in Tianjin?"
everything = fc.Agent(box, llm=fc.connect("practice"))
print(everything.ask(QUESTION).answer)
fc.inspect(everything).plot_tokens()

# %% [markdown]
# One tool was needed. The other 99 were sent, and paid for, in both rounds. Money is not the only
# limit: a model has a *context window*, and a request that does not fit is refused, or on some
# local servers cut without a word.
#
# The history grows as well, and the usual cure is `messages[-n:]`. Here is lesson 1's loop with a
# `trim` step before each request.
#
# <!-- zh 8e4c4f1a -->
# 用得上的工具只有一个，另外 99 个在两轮里都发了出去，也都计了费。问题还不只是钱：模型有**上下文窗口**，装不下的请求会被拒绝，有些本地的服务端甚至会一声不响地截断。
#
# 历史同样会越来越长，常见的对策是 `messages[-n:]`。下面是第 1 课的循环，每次请求之前多了一步 `trim`。


# %%
def run_agent(llm, question, trim):
    messages = [{"role": "user", "content": question}]
    for _ in range(5):
        response = llm.client.chat.completions.create(
            messages=trim(messages), tools=[get_weather.schema], **llm.settings
        )
        reply = response.choices[0].message
        if not reply.tool_calls:
            return reply.content
        messages.append(reply.to_dict())
        for call in reply.tool_calls:
            print(call.function.name, call.function.arguments)
            result = get_weather(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return "Stopped: no answer after 5 rounds."


TWO_CITIES = "What is the weather in Tianjin and Dalian?"
llm = fc.connect("practice")
try:
    run_agent(llm, TWO_CITIES, trim=lambda messages: messages[-2:])
except openai.BadRequestError as error:
    print(type(error).__name__, error.status_code)
fc.inspect(llm)

# %% [markdown]
# The cut fell between the calls and their results, and left lesson 2's orphan results. So keep the
# question and the latest *whole* exchange. With one call in each reply, that is the last two
# messages.
#
# <!-- zh 6192a105 -->
# 这一刀正好切在调用和结果之间，留下了第 2 课讲过的孤立结果。那就保留问题，再加上最近一次**完整**的往返。每条回复只有一个调用时，也就是最后两条消息。

# %%
one_at_a_time = fc.connect("practice", parallel_tool_calls=False)
print(run_agent(one_at_a_time, TWO_CITIES, trim=lambda messages: messages[:1] + messages[1:][-2:]))

# %% [markdown]
# Every request is valid, and that is worse. The messages are the model's only memory, so a call
# that you trim away is a call that it never made. Had it been a payment, it would have been paid
# again.
#
# ## Trim by tokens, and by whole questions
#
# A count of messages was the wrong measure anyway: one can hold five tokens or fifty thousand.
# Split the history at each user message, where no call is waiting for a result. Drop the oldest
# questions until the rest fits. Never drop the system prompt or the current question.
#
# <!-- zh 9e2c496d -->
# 每次请求都合法，这反而更糟。消息是模型唯一的记忆，被你裁掉的调用，对它来说就是没发生过。如果那是一笔付款，它就会再付一次。
#
# ## 按 token 裁剪，以整个问题为单位
#
# 按条数来量本来就不对：一条消息可能只有五个 token，也可能有五万个。应该在每条 user 消息处切分历史，那里不会有调用在等结果。从最早的问题开始丢，直到装得下为止。system 提示词和当前问题永远不丢。


# %%
def trim_by_tokens(messages, budget):
    starts = [index for index, message in enumerate(messages) if message["role"] == "user"]
    system = messages[: starts[0]]
    for start in starts:
        kept = system + messages[start:]
        if estimate_tokens(kept) <= budget:
            break
    return kept  # at the least, the current question


print(run_agent(one_at_a_time, TWO_CITIES, trim=lambda messages: trim_by_tokens(messages, 100)))

# %%
chat = fc.Agent([get_weather], llm=fc.connect("practice"), system="Be brief.")
for city in ("Tianjin", "Dalian", "Qingdao", "Xiamen"):
    chat.ask(f"What is the weather in {city}?")

for budget in (1000, 400, 50):
    kept = trim_by_tokens(chat.messages, budget)
    print(f"{budget=:<5} messages={len(kept):<3} tokens={estimate_tokens(kept):<4}", fc.check(kept))

# %% [markdown]
# `fc.check` finds nothing wrong at any budget. But the last one is missed, because the current
# question alone is too large. Then it is the results that must shrink.
#
# ## Shape the results
#
# An API returns all it has, and the result is sent again in every later round. Cutting it at some
# length loses whatever came last. *Shaping* keeps the rows and fields that matter, and says what it
# left out, so that the model does not take three flights for all there are.
#
# <!-- zh b5ce5566 -->
# 不管预算是多少，`fc.check` 都查不出问题。但最后一个预算没能达到，因为光是当前问题就已经超了。这时候该缩小的是结果。
#
# ## 给结果整形
#
# API 会把它有的全都返回，而这条结果在之后的每一轮都要重发。按长度硬截，排在后面的内容就丢了。**整形**是只留下要紧的行和字段，并写明省略了什么，免得模型以为总共只有三个航班。


# %%
def search_flights(city: str) -> list:
    """Search for flights to a city."""
    return [
        {"flight": f"FC{100 + n}", "to": city, "yuan": 480 + (n * 37 + 11) % 600, "etag": "f3" * 16}
        for n in range(60)
    ]


def cheapest_three(flights):
    best = sorted(flights, key=lambda flight: flight["yuan"])[:3]
    return {"found": len(flights), "cheapest_three": {f["flight"]: f["yuan"] for f in best}}


flights = search_flights("Xiamen")
print(estimate_tokens(flights), "->", estimate_tokens(cheapest_three(flights)))
print(cheapest_three(flights))

# %% [markdown]
# Shaping has a price: the model can no longer find the most expensive flight. If users ask for
# that, give the tool a parameter for it.
#
# ## Send fewer tools
#
# **By group.** The simplest rule: a group of tools is offered once one of its topics has been
# mentioned. Tools with no group are always offered. It is easy to predict, and you keep the word
# lists.
#
# <!-- zh 6b02bfe3 -->
# 整形也有代价：模型再也找不到最贵的航班了。如果用户确实会这么问，就给工具加一个相应的参数。
#
# ## 少发一些工具
#
# **按分组。** 最简单的规则：提到了某一组的话题，才提供这一组工具；没有分组的工具始终提供。它的行为容易预料，代价是词表要你自己维护。


# %%
def by_topic(question):
    on = {group for group, topics in RECORDS.items() if any(t in question.lower() for t in topics)}
    return [tool for tool in box if tool.group in on or tool.group is None]


for question in (QUESTION, "Get the invoice IN-2041."):
    print(len(by_topic(question)), question)

# %% [markdown]
# **By selection.** Rank the tools by the words that they share with the question, and send the best
# few. `box.select` does the same with more care: rare words count for more, and it copes with
# endings, typing mistakes and everyday Chinese.
#
# <!-- zh 8330497c -->
# **按相关度挑选。** 看每个工具和问题有多少相同的词，据此排序，只发最靠前的几个。`box.select` 是同一个思路，只是更细致：少见的词权重更高，还能应付词尾变化、拼写错误和日常中文。


# %%
def words(text):
    return set(re.findall("[a-z]{4,}", text.lower()))


def by_words(question, k):
    def shared(tool):
        return len(words(question) & words(f"{tool.name} {tool.description}"))

    return sorted(box, key=shared, reverse=True)[:k]


def names(tools):
    return [tool.name for tool in tools]


INDIRECT = "Will my clothes get wet outside?"
for question in ("Approve the invoice IN-2041.", "帮我审批这张发票", INDIRECT):
    print(question)
    print("  by_words:  ", names(by_words(question, 3)))
    print("  box.select:", names(box.select(question, 3)))

# %% [markdown]
# Look at the last question. **Selection by words is weak on indirect questions**, and real users
# ask many of them. "Wet" is nowhere in the weather tool's description, and a model cannot choose a
# tool that it was not sent. Nothing raises: the answer is just worse.
#
# **By meaning.** An *embedding* model turns a text into a vector, so that texts of like meaning get
# like vectors. A toolbox takes any such function as `embed`. The one below is a toy with two
# dimensions, rigged for this example. It shows the interface, and nothing about quality.
#
# <!-- zh a2b1664a -->
# 看最后一个问题（“出门衣服会淋湿吗？”）。**按词挑选不擅长拐弯抹角的问题**，而真实用户偏偏常这么问。天气工具的描述里没有“wet”，而没发过去的工具，模型是选不到的。这不会抛任何异常，只是回答变差了。
#
# **按语义。** **嵌入**（embedding）模型把文本变成向量，意思相近的文本，向量也相近。任何这样的函数都可以作为 `embed` 交给工具箱。下面这个是只有两维的玩具，专为这个例子凑的，只用来演示接口，说明不了效果。


# %%
def toy_embed(texts):
    about_weather = [bool(re.search(r"weather|wet|coat", text.lower())) for text in texts]
    return [[1.0, 0.0] if yes else [0.0, 1.0] for yes in about_weather]


print(names(fc.Toolbox(tools, embed=toy_embed).select(INDIRECT, 3)))

# %% [markdown]
# For real questions, use a real one, and for Chinese a multilingual one:
#
# ```python
# embedder = fc.connect("openai/text-embedding-3-small")
# box = fc.Toolbox(tools, embed=embedder.embed)
# ```
#
# Whichever you choose, leave room. Ten tools still save nine tenths, and give a poor ranking more chances than three.
#
# ## The package's version
#
# | To save on | Write |
# |---|---|
# | History | `fc.Agent(max_context_tokens=...)`. By default, the provider's preset |
# | Results | `@fc.tool(shape=...)`. Past `max_result_chars`, a result is cut with a visible marker |
# | Tools, by group | `@fc.tool(group=...)` and `fc.Toolbox(tools, topics=...)` |
# | Tools, by selection | `fc.Agent(max_tools=...)`. It keeps the tools in use, so "and tomorrow?" works |
#
# Only the request shrinks: `agent.messages` keeps every message. The package trims as your
# `trim_by_tokens` does, and if that is not enough, shortens the current results in place.
#
# Trimming and choosing tools are *model guards*, which stand around a request as a tool guard stands
# around a call. This one applies permissions, then topics, then selection.
#
# <!-- zh 0ad21491 -->
# 处理真实问题要用真正的嵌入模型，中文问题要选多语言的：
#
# ```python
# embedder = fc.connect("openai/text-embedding-3-small")
# box = fc.Toolbox(tools, embed=embedder.embed)
# ```
#
# 不管用哪种办法，都要留点余量：发十个工具照样能省下九成，而排序不准时，十个总比三个更有机会选中。
#
# ## 包里的版本
#
# | 想省什么 | 怎么写 |
# |---|---|
# | 历史 | `fc.Agent(max_context_tokens=...)`，默认取服务商的预设值 |
# | 结果 | `@fc.tool(shape=...)`。超过 `max_result_chars` 的结果会被截短，并留下明显的标记 |
# | 工具（按分组） | `@fc.tool(group=...)` 加 `fc.Toolbox(tools, topics=...)` |
# | 工具（按相关度） | `fc.Agent(max_tools=...)`。正在用的工具会保留，所以“那明天呢？”也没问题 |
#
# 变小的只是请求，`agent.messages` 里一条消息都不少。包里的裁剪和你写的 `trim_by_tokens` 一样，还不够的话，再就地缩短当前问题的结果。
#
# 裁剪和挑选工具都是**模型守卫**：工具守卫包住一次调用，模型守卫包住一次请求。下面这个依次按权限、话题、相关度筛选工具。

# %%
show_source(fc.guards.PRESET["choose_tools"])

# %% [markdown]
# Run one conversation twice: with the defaults, and with shaping, groups, selection and a budget.
#
# <!-- zh d5e90652 -->
# 同一段对话跑两遍：一遍用默认设置，一遍加上整形、分组、挑选和 token 预算。


# %%
def converse(toolbox, **options):
    agent = fc.Agent(toolbox, llm=fc.connect("practice"), **options)
    agent.ask("Search for flights to Xiamen.")
    agent.ask("Get the invoice IN-2041.")
    agent.ask("What is the weather in Xiamen?")
    print(agent.ask("And in Dalian?").answer)
    return agent


before = converse([*tools, fc.tool(search_flights, read_only=True)])
shaped = fc.tool(search_flights, read_only=True, shape=cheapest_three)
after = converse(fc.Toolbox([*tools, shaped], topics=RECORDS), max_tools=6, max_context_tokens=900)

# %%
figure, both = plt.subplots(1, 2, figsize=(9, 3.4), sharey=True, layout="constrained")
for axes, title, agent in zip(both, ("before", "after"), (before, after), strict=True):
    sent = [(messages, schemas) for _, messages, schemas in agent.trace.requests()]
    parts = {
        "tool schemas": [estimate_tokens(schemas) for _, schemas in sent],
        "results": [estimate_tokens([m for m in ms if m["role"] == "tool"]) for ms, _ in sent],
        "other messages": [
            estimate_tokens([m for m in ms if m["role"] != "tool"]) for ms, _ in sent
        ],
    }
    tops = [0] * len(sent)
    for label, sizes in parts.items():
        axes.bar(range(1, len(sent) + 1), sizes, bottom=tops, label=label)
        tops = [top + size for top, size in zip(tops, sizes, strict=True)]
    axes.set(title=f"{title}: {sum(tops):,} in all", xlabel="round")
both[0].set_ylabel("tokens sent (estimated)")
both[1].legend()
plt.show()

# %% [markdown]
# Step through the rounds to see which tools were offered, and what was trimmed away.
#
# <!-- zh 4f87fd4b -->
# 逐轮看一看：每一轮提供了哪些工具，又裁掉了什么。

# %%
fc.inspect(after)

# %% [markdown]
# ## Two guards of your own
#
# **Compressed descriptions.** A model guard may edit `request.tools` and `request.messages` before
# it calls `proceed`. This one keeps the first sentence of each description. As lesson 3 found,
# wording can change what a real model calls, so measure before you keep it; lesson 11 shows how.
#
# <!-- zh a4fd73f9 -->
# ## 两个自己写的守卫
#
# **压缩描述。** 模型守卫可以先修改 `request.tools` 和 `request.messages`，再调用 `proceed`。下面这个只保留每条描述的第一句。第 3 课讲过，措辞可能影响真实模型选哪个工具，所以正式采用之前要先测一测，方法见第 11 课。


# %%
@fc.model_guard
def first_sentence(request, proceed):
    for schema in request.tools:
        function = schema["function"]
        function["description"] = function.get("description", "").split(". ")[0]
    return proceed(request)


def tokens_sent(agent):
    return sum(round.reply.usage["prompt_tokens"] for round in agent.trace.rounds)


compressed = fc.Agent(box, llm=fc.connect("practice"), guards=[first_sentence])
compressed.ask(QUESTION)
print(tokens_sent(everything), "->", tokens_sent(compressed))

# %% [markdown]
# The saving is modest, because most of a schema is structure.
#
# **Selection by a small model.** A cheap model reads the bare names and picks a few, and the main
# model gets only those. It can understand an indirect question, for one more request, which the
# count below leaves out. Its reply is a model's reply, so check it: keep only names that exist, and
# if there are none, send everything. The small model is scripted here, with one invented name.
#
# <!-- zh f56bed8f -->
# 省得不算多，因为 schema 的大头是结构本身。
#
# **让小模型来挑。** 便宜的模型只看工具名，挑出几个，主模型只拿到这几个。它能听懂拐弯抹角的问题，代价是多一次请求（下面的数字没把它算进去）。它的回复毕竟也是模型的回复，所以要检查：只保留真实存在的名字，一个都没有就全部发送。这里的小模型是脚本生成的，还故意编了一个不存在的名字。

# %%
small = fc.connect("practice", script="get_weather, get_rain_radar, get_uv_index")


@fc.model_guard
def ask_small_model(request, proceed):
    question = [m["content"] for m in request.messages if m["role"] == "user"][-1]
    picks = request.agent.memory.setdefault("picks", {})  # ask once for each question
    if question not in picks:
        menu = ", ".join(schema["function"]["name"] for schema in request.tools)
        prompt = f"Tools: {menu}\nName up to 5 that may help with this: {question}"
        messages = [{"role": "user", "content": prompt}]
        response = small.client.chat.completions.create(messages=messages, **small.settings)
        picks[question] = re.findall(r"[\w-]+", response.choices[0].message.content or "")
        print(say("The small model picked {names}.", names=picks[question]))
    chosen = [schema for schema in request.tools if schema["function"]["name"] in picks[question]]
    request.tools = chosen or request.tools
    return proceed(request)


routed = fc.Agent(box, llm=fc.connect("practice"), guards=[ask_small_model])
print(routed.ask(QUESTION).answer)
print(tokens_sent(everything), "->", tokens_sent(routed))

# %% [markdown]
# Before you shrink anything, check your provider's prices. Many charge much less for a request that
# begins exactly like a recent one, and a tool list that changes with every question loses that
# discount.
#
# ## Live: estimated and real
#
# Five of the hundred tools go to your model. Compare our estimate with the count that its server
# reports. Expect a gap either way: each server rewrites the tools into a prompt of its own. The
# practice model reports the same estimate, so there the two agree.
#
# <!-- zh a4305854 -->
# 动手精简之前，先看看服务商的价目表。很多服务商对开头和近期请求完全相同的请求收费低得多，而每个问题都换一份工具列表，就享受不到这个折扣了。
#
# ## 实测：估算值和真实值
#
# 从一百个工具里挑五个发给你的模型，最多请求 3 次（不含重试）。比一比我们的估算和服务端报告的数字。两者有出入很正常，偏高偏低都有可能：每个服务端都会把工具改写成自己的提示词。练习模型报告的就是同一个估算值，所以在那里两者一致。

# %% tags=["live"]
# Live: uses your chosen model, and makes at most 3 requests, not counting retries.
live = fc.Agent(box, llm=fc.connect(), max_tools=5, max_rounds=2)
print(repr(live.ask(QUESTION)))
for attempt, messages, schemas in live.trace.requests():
    usage = live.trace.rounds[attempt.round - 1].reply.usage or {}
    ours, theirs = estimate_tokens(messages + schemas), usage.get("prompt_tokens", "?")
    print(say("We estimated {ours}, and the server counted {theirs}.", ours=ours, theirs=theirs))

# %% [markdown]
# ## Exercises
#
# ### Exercise 8.1: predict
#
# A user asks three questions in one conversation. Each takes one call and then the answer, and
# nothing is trimmed. The first question's result is 1,000 tokens long. Over the whole conversation,
# how many input tokens does that one result cost, to the nearest thousand?
#
# <details><summary>Hint</summary>
#
# Count the requests. Which of them were sent before the result existed?
#
# </details>
#
# <!-- zh 910b3ba0 -->
# ## 练习
#
# ### 练习 8.1：预测
#
# 用户在同一段对话里问了三个问题，每个都是先调用一次工具，再给出回答，全程不裁剪。第一个问题的结果有 1000 个 token。整段对话下来，光这一条结果就要花掉多少输入 token？精确到千位。
#
# <details><summary>提示</summary>
#
# 数一数总共有几次请求。其中哪些是在这条结果出现之前发出的？
#
# </details>

# %% tags=["exercise"]
result_cost = ...  # a number, such as 1000

# %% tags=["solution"]
result_cost = 5000  # six requests, and it is in all but the first


# %%
@fc.exercise("8.1", result_cost)
def check(expect):
    def brief(request):  # an answer that quoted the result would cost tokens too
        return "Done." if request["messages"][-1]["role"] == "tool" else None

    def cost(first_result):
        results = iter([first_result, "Sunny.", "Windy."])
        tool = fc.Tool.from_schema(get_weather.schema, lambda city: next(results))
        agent = fc.Agent([tool], llm=fc.connect("practice", script=brief))
        for city in ("Tianjin", "Dalian", "Qingdao"):
            agent.ask(f"What is the weather in {city}?")
        return tokens_sent(agent)

    expect.predicted(result_cost, round(cost("Hazy. " * 500) - cost("Hazy."), -3))


# %% [markdown]
# ### Exercise 8.2: forget the results, keep the calls
#
# Once a question is answered, its raw results are mostly dead weight. Write
# `forget_old_results(messages)`. It returns a new list in which each result from before the last
# user message is replaced by a note of at most 40 characters. Everything else stays, and so does
# the list that it was given.
#
# <details><summary>Hint</summary>
#
# Find the index of the last user message. Deleting a result would break its pair, so copy it with
# other content: `message | {"content": ...}`.
#
# </details>
#
# <!-- zh 119549fd -->
# ### 练习 8.2：忘掉结果，留下调用
#
# 问题答完之后，它的原始结果基本就是累赘了。请写 `forget_old_results(messages)`，返回一个新列表：最后一条 user 消息之前的每条结果，都换成不超过 40 个字符的简短说明。其余消息保持原样，传入的列表也不能被改动。
#
# <details><summary>提示</summary>
#
# 先找到最后一条 user 消息的下标。直接删掉结果会破坏配对，所以要复制一份、换掉内容：`message | {"content": ...}`。
#
# </details>


# %% tags=["exercise"]
def forget_old_results(messages):
    raise NotImplementedError  # replace this line


# %% tags=["solution"]
def forget_old_results(messages):
    current = max(index for index, message in enumerate(messages) if message["role"] == "user")
    return [
        message | {"content": "[old result left out]"}
        if message["role"] == "tool" and index < current
        else message
        for index, message in enumerate(messages)
    ]


# %%
@fc.exercise("8.2")
def check(expect):
    agent = fc.Agent([get_weather], llm=fc.connect("practice"), system="Be brief.")
    for question in (QUESTION, TWO_CITIES, "What is the weather in Xiamen and Qingdao?"):
        current = len(agent.messages)
        agent.ask(question)
    given = agent.messages[:-1]
    got = forget_old_results(given)
    expect(given == agent.messages[:-1], True, "messages == messages_before_the_call")
    expect([problem.message for problem in fc.check(got)], [], "fc.check(result)")
    expect(len(got), len(given), "len(result)")
    for index, (old, new) in enumerate(zip(given, got, strict=True)):
        if old["role"] == "tool" and index < current:
            expect.that(len(new["content"]) <= 40, "len <= 40", new["content"], f"result[{index}]")
        else:
            expect(new, old, f"result[{index}]")


# %% [markdown]
# ### Exercise 8.3: shape a log
#
# A tool returns a list of a thousand log lines, and the user wants to know what went wrong. Write
# `shape_log(lines)`. In at most 200 tokens, give the last three lines that contain `ERROR`, and the
# number of all such lines, in digits.
#
# <details><summary>Hint</summary>
#
# Filter first, count, then take `[-3:]`. A dict or a string will do. There may be hundreds of
# errors, or none.
#
# </details>
#
# <!-- zh c7969124 -->
# ### 练习 8.3：给日志整形
#
# 某个工具返回一个上千行日志的列表，而用户只想知道哪里出了问题。请写 `shape_log(lines)`：用不超过 200 个 token，给出最后三行含 `ERROR` 的日志，以及这类日志的总行数（用阿拉伯数字）。
#
# <details><summary>提示</summary>
#
# 先过滤，再计数，最后取 `[-3:]`。返回 dict 或字符串都行。错误可能有几百条，也可能一条都没有。
#
# </details>


# %% tags=["exercise"]
def shape_log(lines):
    raise NotImplementedError  # replace this line


# %% tags=["solution"]
def shape_log(lines):
    errors = [line for line in lines if "ERROR" in line]
    return {"lines": len(lines), "errors": len(errors), "last_errors": errors[-3:]}


# %%
@fc.exercise("8.3")
def check(expect):
    for count in (2, 317, 0):
        errors = [f"ERROR disk {n} is full" for n in range(count)]
        lines = ["INFO started"] * 300 + errors + ["INFO all is well"] * 400
        text, case = str(shape_log(lines)), f"shape_log(700 * INFO + {count} * ERROR)"
        expect.that(estimate_tokens(text) <= 200, "tokens <= 200", estimate_tokens(text), case)
        for line in errors[-3:]:
            expect.that(line in text, f"... {line} ...", text, case)
        counted = str(count) in re.findall(r"\d+", re.sub(r"disk \d+", "", text))
        expect.that(counted or not count, f"... {count} ...", text, case)


# %% [markdown]
# Stuck after the hint? See the [solutions](solutions/08_tokens.ipynb).
#
# Next: [lesson 9](09_hardened.ipynb) puts the defences against failure into one loop.
#
# <!-- zh 07b6bbf3 -->
# 看了提示还是没思路？可以看[参考答案](solutions/08_tokens.ipynb)。
#
# 下一课：[第 9 课](09_hardened.ipynb)，把应对故障的各种防护装进同一个循环。
