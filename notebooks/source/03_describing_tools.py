# %% [markdown]
# # 3. Describing tools
#
# The model never sees your code, only a name, a description and some parameters. How much do those
# words matter? By the end you will have measured it, and will generate schemas from your functions
# instead of typing them.
#
# A scripted model cannot answer this question, so this lesson replays a **recording of a real
# one**: SmolLM2, with 1.7 billion parameters. It is small, and makes more mistakes than the models
# you are likely to use. You need no key. The shop and its questions are made up.
#
# <!-- zh 5e1de771 -->
# # 3. 描述工具
#
# 模型看不到你的代码，只看得到名字、描述和几个参数。这几句话到底有多重要？学完这一课，你会亲手测出答案，还能从函数直接生成 schema，不用再手写。
#
# 脚本生成的模型回答不了这个问题，所以本课回放的是一份**真实模型的录制**：17 亿参数的 SmolLM2。它很小，比你平时用的模型更容易出错。不需要 API key。网店和问题都是虚构的。

# %%
import inspect
import json
from typing import Annotated, Literal

import fcteach as fc
from fcteach.course import describing
from fcteach.course.source import show_source
from pydantic import Field, create_model

# %% [markdown]
# ## Break it first
#
# A shop has two tools. `search_help` searches its help pages. `lookup` tracks an order, but its
# author wrote only "Handles data." A customer has lost a parcel. `fc.replay` stands in for
# `fc.connect`, and answers from the recording. `fc.Toolbox` holds the tools and their schemas.
#
# <!-- zh 2ed970fb -->
# ## 先看它怎么出错
#
# 一家网店有两个工具：`search_help` 搜索帮助页面；`lookup` 用来查订单，可作者只写了一句“Handles data.”（处理数据）。这时有位顾客的包裹丢了。`fc.replay` 的用法和 `fc.connect` 一样，只是回复来自录制。`fc.Toolbox` 是工具箱，装着这些工具和它们的 schema。

# %%
vague_tools = fc.Toolbox(describing.order_tools("Handles data."))
messages = [{"role": "user", "content": "Help, N7628 seems to be lost."}]
llm = fc.replay(describing.RECORDING)
llm.client.chat.completions.create(messages=messages, tools=vague_tools.schemas, **llm.settings)
fc.inspect(llm)

# %% [markdown]
# The model searched the help pages for an order number. The call is well formed, so nothing raises
# an error. Nobody told it that `lookup` has anything to do with parcels.
#
# ## Change only the description
#
# Here are three descriptions of `lookup`. The last says what the tool returns, when to use it, and
# when not to.
#
# <!-- zh 6d5e8c9f -->
# 模型拿着订单号去搜帮助页面了。调用的格式完全合法，所以哪里都不会报错。毕竟没人告诉过它 `lookup` 和包裹有关系。
#
# ## 只改描述
#
# 下面是 `lookup` 的三种描述。最后一种说清了它返回什么、什么时候该用、什么时候不该用。

# %%
for name, text in describing.DESCRIPTIONS.items():
    print(f"{name}: {text}")

# %% [markdown]
# One reply proves little, so each description met the same 16 questions, twice. Twelve are about
# an order and four belong to the help pages. A hit is the right tool and, for an order, the right
# number. [Lesson 11](11_evals.ipynb) builds `fc.evaluate`.
#
# <!-- zh 2928375c -->
# 一条回复说明不了什么，所以每种描述都用同样的 16 个问题各问了两遍：12 个问订单，4 个该查帮助页面。选对工具才算命中，问订单的还得填对单号。`fc.evaluate` 的原理见[第 11 课](11_evals.ipynb)。

# %%
recorded = fc.replay(describing.RECORDING)
variants = {name: describing.order_tools(text) for name, text in describing.DESCRIPTIONS.items()}
report = fc.evaluate(describing.ORDER_CASES, variants, recorded, trials=2)
report.plot()
report

# %% [markdown]
# The good description hit 23 times in 32 and the vague one 17. "Get order", with 13, was no
# improvement. Each score comes with an interval, the range of true rates that fit it. These
# overlap, so 16 questions suggest a gain without proving one.
#
# The misses tell you more than the bars. Choose a description and read them.
#
# <!-- zh 84b67eee -->
# 32 次里，好的描述命中 23 次，含糊的命中 17 次，“Get order”只有 13 次，并没有更好。每个分数都带一个区间，表示真实命中率可能落在的范围。几个区间互相重叠，所以 16 个问题只能说看起来有提升，还算不上证明。
#
# 没命中的那些比柱状图更能说明问题。选一种描述，读一读。

# %%
chosen = "good"  # or "vague", or "short"

for trial in report.failures:
    if trial.variant == chosen:
        print(trial.case.question, "->", trial.calls or trial.agent.messages[-1]["content"])

# %% [markdown]
# The whole gain is in the order questions: 23 of 24, up from 17. This model missed every help
# question under all three descriptions, so "use search_help" changed nothing. And four times it
# sent `K5820`, which no customer said. It copied the example from our description.
#
# ## Examples for a parameter
#
# People say "earbuds around 2,000 yuan" or "1.5k tops", and the tool wants an integer in
# `max_price`. A common remedy is to put examples in the parameter's description. The same model
# got eight such questions, with and without them.
#
# <!-- zh 9914e85a -->
# 提升全部来自订单类问题：24 次里从 17 次升到 23 次。该查帮助页面的问题，这个模型在三种描述下全都答错，那句“use search_help”没起作用。它还有四次填了 `K5820`，可没有哪位顾客说过这个单号，它是从我们描述里的例子抄来的。
#
# ## 给参数举例
#
# 用户说的是“2000 元左右的耳机”“最多 1.5k”，工具要的却是 `max_price` 里的一个整数。常见的办法是在参数的描述里举几个例子。同一个模型回答了八个这样的问题，一组有例子，一组没有。

# %%
for name, note in describing.PRICE_NOTES.items():
    print(f"{name}: {note}")

variants = {name: describing.price_tools(note) for name, note in describing.PRICE_NOTES.items()}
prices = fc.evaluate(describing.PRICE_CASES, variants, recorded, trials=2)
prices.plot()
prices

# %%
for trial in prices.trials:
    if trial.fault or "earbuds" in trial.case.question:
        print(trial, *(trial.calls if trial.passed else []))

# %% [markdown]
# Here the examples bought nothing: 14 hits in 16 without them, and 13 with. The model already read
# "around 2,000 yuan" as 2000. On "1.5k" it wrote calls until it ran into the recording's limit of
# 64 tokens, which is a miss even where the first call was right.
#
# Examples cost tokens in every request. Add them for a mistake that you have seen, or for a rule
# that the model cannot know, and then measure again.
#
# ## A schema from the function
#
# Descriptions get edited often, and a hand-written schema drifts away from its function. The
# signature already has the names, types and defaults, and pydantic can write those as JSON Schema.
# `Annotated` puts the words next to the parameter that they describe.
#
# <!-- zh 9be9a4b0 -->
# 在这里，例子没带来任何好处：16 次里，没有例子命中 14 次，有例子命中 13 次。模型本来就能把“around 2,000 yuan”理解成 2000。遇到“1.5k”时，它不停地写调用，直到撞上录制时设的 64 个 token 上限；这种情况即使第一个调用是对的，也算没命中。
#
# 例子在每次请求里都要占 token。等你真的见到了某种错误，或者有模型无从知道的规则时再加，加完再测一遍。
#
# ## 从函数生成 schema
#
# 描述是要经常改的，手写的 schema 迟早会和函数对不上。参数名、类型和默认值本来就在函数签名里，pydantic 能把它们写成 JSON Schema。再用 `Annotated` 把说明文字放在对应的参数旁边。


# %%
def schema_of(function):
    fields = {
        name: (it.annotation, ... if it.default is it.empty else it.default)  # ... is "required"
        for name, it in inspect.signature(function).parameters.items()
    }
    parameters = create_model(function.__name__, **fields).model_json_schema()
    about = {"name": function.__name__, "description": inspect.getdoc(function)}
    return {"type": "function", "function": about | {"parameters": parameters}}


def search_products(
    keyword: Annotated[str, Field(description="The kind of product.")],
    max_price: Annotated[int, Field(description="The highest price, in yuan.")] = 100_000,
):
    """Search the shop's products by kind and price."""


print(json.dumps(schema_of(search_products), indent=2))

# %% [markdown]
# ## The package's version
#
# `@fc.tool` does the same, and also reads the docstring's `Args:`. It drops the titles, which cost
# tokens and say nothing. `Literal` becomes a list of choices, and `examples=` shows whole calls.
#
# <!-- zh f84c6768 -->
# ## 包里的版本
#
# `@fc.tool` 做的是同一件事，另外还会读 docstring 里的 `Args:`。那些只占 token 不提供信息的 title 会被去掉。`Literal` 会变成可选值列表，`examples=` 用来给出完整的调用示例。


# %%
@fc.tool(
    read_only=True,
    examples={"earbuds around 2,000 yuan": {"keyword": "earbuds", "max_price": 2000}},
)
def search_products(
    keyword: str,
    max_price: Annotated[int, Field(examples=[300, 1200])],
    order: Literal["cheapest", "newest"] = "cheapest",
):
    """Search the shop's products by kind and price.

    Args:
        keyword: The kind of product.
        max_price: The highest price, in yuan.
    """


print(json.dumps(search_products.schema, indent=2))

# %% [markdown]
# The protocol has no field for a tool's examples, so they go into its description. This is the
# source that does it.
#
# <!-- zh a05c02d5 -->
# 协议里没有放工具示例的字段，所以示例被写进了描述。下面是做这件事的源码。

# %%
show_source(fc.Tool._wrapped_schema)

# %% [markdown]
# A `Toolbox` holds tools by name. Its `lint()` needs no model: it looks for descriptions that are
# missing, vague, bloated, or too like another.
#
# <!-- zh f75987bd -->
# `Toolbox` 按名字管理工具。它的 `lint()` 不需要模型，专找缺失、含糊、过长或彼此雷同的描述。


# %%
def process(data):
    """处理用户数据"""


toolbox = fc.Toolbox([search_products, process])
toolbox.lint()

# %% [markdown]
# Now write your own description of `lookup`. A recording has replies only for the requests that
# made it, so without a model, lint is the feedback you can get. It knows words, not meaning: it
# cannot tell you that a description works.
#
# <!-- zh c59889d0 -->
# 现在自己给 `lookup` 写一句描述。录制里只有当初那些请求的回复，所以没有模型时，你能得到的反馈只有 lint。它只认字面，不懂意思，没法告诉你一句描述到底管不管用。

# %%
mine = "Look up information."  # edit this


@fc.tool(description=mine)
def lookup(code: Annotated[str, Field(description="An order number.")]): ...


fc.Toolbox([lookup]).lint()

# %% [markdown]
# ## Live: your own model
#
# This repeats the experiment on the model you chose on the [start page](00_start.ipynb), with your
# description as a fourth: half of the questions, once each, 32 requests. If you chose none, the
# practice model answers by matching words, and **its scores say nothing about real models**.
#
# <!-- zh 64e118d2 -->
# ## 实测：用你自己的模型
#
# 用你在[起始页](00_start.ipynb)选的模型重做这个实验，并把你写的描述作为第四种：取一半的问题，各问一次，共 32 次请求（不含重试）。没选模型的话，练习模型只会按字面匹配来回答，**它的分数不能说明真实模型的任何情况**。

# %% tags=["live"]
# Live: uses your chosen model, and makes at most 32 requests, not counting retries.
live = fc.connect()
descriptions = describing.DESCRIPTIONS | {"mine": mine}
variants = {name: describing.order_tools(text) for name, text in descriptions.items()}
measured = fc.evaluate(describing.ORDER_CASES[::2], variants, live, trials=1)
if not live.scripted:
    measured.plot()
measured

# %% [markdown]
# ## Exercises
#
# ### Exercise 3.1: predict
#
# How many parameters of this function does its schema list under `required`?
#
# ```python
# def find_hotel(city: str, stars: int | None, nights: int = 1, note: str | None = None): ...
# ```
#
# <details><summary>Hint</summary>
#
# Which arguments could you leave out in Python? Accepting `None` is another matter.
#
# </details>
#
# <!-- zh a379d13e -->
# ## 练习
#
# ### 练习 3.1：预测
#
# 这个函数的 schema 里，`required` 下会列出几个参数？
#
# ```python
# def find_hotel(city: str, stars: int | None, nights: int = 1, note: str | None = None): ...
# ```
#
# <details><summary>提示</summary>
#
# 在 Python 里调用时，哪些参数可以不传？能不能接受 `None` 是另一回事。
#
# </details>

# %% tags=["exercise"]
required_count = ...  # a number

# %% tags=["solution"]
required_count = 2  # city and stars: only a default makes a parameter optional


# %%
@fc.exercise("3.1", required_count)
def check(expect):
    def find_hotel(city: str, stars: int | None, nights: int = 1, note: str | None = None): ...

    expect.predicted(required_count, len(fc.tool(find_hotel).parameters["required"]))


# %% [markdown]
# ### Exercise 3.2: describe a tool
#
# Give `refund` type hints and a docstring, so that lint finds nothing. Its schema must allow only
# `"damaged"`, `"late"` or `"unwanted"` as the reason, and only a whole number from 1 up as `items`.
#
# <details><summary>Hint</summary>
#
# Use `Literal` for the reason, and `Annotated[int, Field(ge=1)]` for the number. Describe each
# parameter under `Args:`.
#
# </details>
#
# <!-- zh 5a994bce -->
# ### 练习 3.2：描述一个工具
#
# 给 `refund` 加上类型注解和 docstring，让 lint 挑不出毛病。它的 schema 要求 `reason` 只能是 `"damaged"`、`"late"` 或 `"unwanted"`，`items` 只能是不小于 1 的整数。
#
# <details><summary>提示</summary>
#
# 原因用 `Literal`，数量用 `Annotated[int, Field(ge=1)]`。在 `Args:` 下逐个说明参数。
#
# </details>


# %% tags=["exercise"]
def refund(order_id, reason, items):
    raise NotImplementedError  # replace this line with: return "Refunded."


# %% tags=["solution"]
def refund(
    order_id: str,
    reason: Literal["damaged", "late", "unwanted"],
    items: Annotated[int, Field(ge=1)],
):
    """Refund items of a delivered order. Use it only when the customer asks for their money back.

    Args:
        order_id: The order's number, for example "A1042".
        reason: Why the customer wants the refund.
        items: How many of the order's items to refund.
    """
    return "Refunded."


# %%
@fc.exercise("3.2")
def check(expect):
    refund("A1042", "late", 1)
    expect(fc.Toolbox([refund]).lint(), [], "lint()")
    right = [("damaged", 1), ("late", 2), ("unwanted", 30)]
    for reason, items in [*right, ("bored", 1), ("late", 0), ("late", 1.5)]:
        agent = fc.Agent([refund], fc.connect("practice"))
        result = agent.call("refund", {"order_id": "A1042", "reason": reason, "items": items})
        expect(result.ok, (reason, items) in right, f"refund('A1042', {reason!r}, {items}).ok")


# %% [markdown]
# Stuck after the hint? See the [solutions](solutions/03_describing_tools.ipynb).
#
# Next: [lesson 4](04_parallel_and_chained.ipynb), on several calls at once.
#
# <!-- zh 2d27a62e -->
# 看了提示还是没思路？可以看[参考答案](solutions/03_describing_tools.ipynb)。
#
# 下一课：[第 4 课](04_parallel_and_chained.ipynb)，一次处理多个调用。
