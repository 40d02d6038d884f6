# %% [markdown]
# # 9. The hardened loop
#
# What does a loop need before you can leave it alone with users? By the end you will have one of
# about 150 lines, on the plain SDK, and a running check for each of its eight defences.
#
# You need only lessons [1](01_fifty_lines.ipynb), [2](02_pairing.ipynb) and
# [4](04_parallel_and_chained.ipynb). The faults are staged on the scripted practice model, and all
# data is made up.
#
# <!-- zh e9f0050c -->
# # 9. 加固的循环
#
# 一个循环要做到什么程度，才能放心交给用户？学完这一课，你会得到一个约 150 行、只依赖 SDK 的循环，它的八道防护每一道都有能运行的检查。
#
# 只需要学过第 [1](01_fifty_lines.ipynb)、[2](02_pairing.ipynb)、[4](04_parallel_and_chained.ipynb) 课。故障都是在练习模型上用脚本安排的，数据是虚构的。

# %%
import io
import json
import logging
import random
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from inspect import signature

import fcteach as fc
import matplotlib.pyplot as plt
import openai
from fcteach import practice
from fcteach.course import examples
from fcteach.course.waiting import with_progress
from fcteach.i18n import say

# %% [markdown]
# ## Break it first
#
# Here is lesson 1's loop, and a helper that puts a question to a loop. Its `staging` goes to the
# practice model, where `faults=` names mistakes to make. The helper switches off the SDK's own two
# retries, so that we see what the loop itself survives.
#
# <!-- zh c0b981f5 -->
# ## 先看它怎么出错
#
# 下面是第 1 课的循环，还有一个向循环提问的辅助函数。`staging` 会传给练习模型：`faults=` 指定要犯哪些错。辅助函数关掉了 SDK 自带的两次重试，这样看到的才是循环自己的本事。


# %%
def minimal_loop(llm, functions, schemas, question):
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
            result = functions[call.function.name](**json.loads(call.function.arguments))
            content = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": content})
    return "Stopped: no answer after 5 rounds."


def try_loop(loop, weather=examples.get_weather, **staging):
    llm = fc.connect("practice", max_retries=0, **staging)
    schemas = fc.Toolbox([examples.get_weather]).schemas
    try:
        return loop(llm, {"get_weather": weather}, schemas, "What is the weather in Tianjin?")
    except Exception as error:
        text = error.body["message"] if isinstance(error, openai.APIStatusError) else error
        return f"CRASH {type(error).__name__}: {text}"


# %%
FAULTS = ["unknown_tool", "illegal_name", "bad_json", "duplicate_ids"]
FAULTS += ["server_error", "rate_limit", "endless"]

for fault in FAULTS:
    print(f"{fault:14} {try_loop(minimal_loop, faults=fault)[:85]}")

# %% [markdown]
# Each of these happens with real models and servers. Now all of them at once, with the SDK's
# retries back on. The loop gets past the 429 (too many requests) and the 500 (the server's own
# failure), and dies on the first call of this reply:
#
# <!-- zh 25154cf6 -->
# 这些故障在真实的模型和服务端上都会发生。现在让它们一起来，并恢复 SDK 的重试。循环挺过了 429（请求太频繁）和 500（服务端自身出错），然后倒在这条回复的第一个调用上：

# %%
weather = fc.Toolbox([examples.get_weather])
llm = fc.connect("practice", faults=FAULTS)
try:
    minimal_loop(llm, weather.functions, weather.schemas, "What is the weather in Tianjin?")
except KeyError as error:
    print(repr(error))
fc.inspect(llm)

# %% [markdown]
# ## The checklist
#
# | | Defence | Without it |
# |---|---|---|
# | 1 | String results, caught exceptions | One bad call ends the conversation |
# | 2 | Pairing | One malformed reply makes every later request a 400 |
# | 3 | Timeout | One stuck tool holds the user for ever |
# | 4 | Call log | Nobody can say what ran |
# | 5 | Retry | A busy server ends the conversation |
# | 6 | Trimming by tokens | One long result overflows the context |
# | 7 | Round cap | A stuck model spends your money |
# | 8 | Rollback, for reads only | A failed attempt stays in every later request |
#
# We start from lesson 4's parallel loop, cut into small functions. Each item replaces one of them,
# and ends in an `assert` that would have failed before it. The weather report's code starts with
# `WX-`, so finding that in an answer proves that the result got through. Run the cells in order.
#
# <!-- zh 7683e19e -->
# ## 上线检查清单
#
# | | 防护 | 没有它会怎样 |
# |---|---|---|
# | 1 | 结果转成字符串，捕获异常 | 一个坏调用就让对话中断 |
# | 2 | 配对 | 一条畸形回复让之后的请求全是 400 |
# | 3 | 超时 | 一个工具卡住，用户就一直等 |
# | 4 | 调用日志 | 没人说得清执行过什么 |
# | 5 | 重试 | 服务端一忙，对话就中断 |
# | 6 | 按 token 裁剪 | 一条长结果就撑爆上下文 |
# | 7 | 轮数上限 | 模型原地打转，一直花你的钱 |
# | 8 | 回滚，仅限只读调用 | 失败的尝试留在之后的每个请求里 |
#
# 我们从第 4 课的并行循环出发，先把它拆成几个小函数。清单的每一项替换其中一个，最后用 `assert` 验证，这些断言在替换之前都通不过。天气报告的编号以 `WX-` 开头，回答里有它，就证明结果送到了。请按顺序运行单元格。


# %%
def ask_model(llm, messages, **options):
    response = llm.client.chat.completions.create(messages=messages, **options, **llm.settings)
    return response.choices[0].message


def run_calls(functions, calls):
    with ThreadPoolExecutor(max_workers=8) as pool:
        return list(pool.map(lambda call: run_call(functions, call), calls))


def remember(messages, reply, results):
    messages.append(reply.to_dict())
    for call, result in zip(reply.tool_calls, results, strict=True):
        messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def run_agent(llm, functions, schemas, question):
    messages = [{"role": "user", "content": question}]
    for _ in range(5):
        reply = ask_model(llm, messages, tools=schemas)
        if not reply.tool_calls:
            return reply.content
        remember(messages, reply, run_calls(functions, reply.tool_calls))
    return "Stopped: no answer after 5 rounds."


# %% [markdown]
# ### 1. String results, caught exceptions
#
# The missing piece is `run_call`, and its rule is that **it always returns a string**. A wrong
# name, bad arguments and an exception each become a result that says what went wrong, so that the
# model can try again. Broken JSON is never mended, because a guess could run the wrong thing. Of an
# exception the model gets only the kind: its text can hold a password. That goes to a log, which
# item 4 turns on.
#
# <!-- zh 09b2efe9 -->
# ### 1. 结果转成字符串，捕获异常
#
# 还缺一个 `run_call`，它的规矩是**无论如何都返回字符串**。名字不对、参数不对、工具抛异常，都变成一条说明原因的结果，让模型有机会重来。坏掉的 JSON 不要去修，猜错了就会执行错误的操作。异常只把类型告诉模型，因为异常文本里可能带着密码；文本写进日志，第 4 项会把日志打开。

# %%
log = logging.getLogger("calls")


def arguments_of(call):
    """The arguments as a dict, or None if they are not a JSON object."""
    sent = call.function.arguments or "{}"
    try:
        arguments = json.loads(sent) if isinstance(sent, str) else sent
    except ValueError:
        return None
    return arguments if isinstance(arguments, dict) else None


# %%
def run_call(functions, call):
    name, arguments = call.function.name, arguments_of(call)
    if name not in functions:
        return f"Error: unknown tool {name}. Available: {', '.join(functions)}."
    if arguments is None:
        return "Error: the arguments are not a JSON object. Send the call again."
    try:
        signature(functions[name]).bind(**arguments)
    except TypeError as error:
        return f"Error: wrong arguments: {error}."
    try:
        result = functions[name](**arguments)
        if isinstance(result, str):
            return result
        return json.dumps(result, ensure_ascii=False, default=str)
    except Exception as error:  # its text may hold a secret, so only the log gets that
        log.info("%s raised %r", name, error)
        return f"Error: the tool failed with {type(error).__name__}."


# %%
def broken(city):
    raise ConnectionError("Cannot log in with the password hunter2.")


assert "WX-" in try_loop(run_agent, faults="unknown_tool")
assert "2030-05-01" in try_loop(run_agent, lambda city: {"day": date(2030, 5, 1)})
answer = try_loop(run_agent, broken)
assert "CRASH" not in answer and "hunter2" not in answer
print(answer)

# %% [markdown]
# You will often read: *report a tool's failure in a system message*. Try it.
#
# <!-- zh 6e747472 -->
# 网上常见一条建议：**工具失败时，用一条 system 消息告诉模型**。试试看。


# %%
def report_as_system(llm, functions, schemas, question):
    messages = [{"role": "user", "content": question}]
    messages.append(ask_model(llm, messages, tools=schemas).to_dict())
    messages.append({"role": "system", "content": "The tool failed."})
    return ask_model(llm, messages, tools=schemas).content


print(try_loop(report_as_system))

# %% [markdown]
# The call is left without a result, which is a 400. A failure *is* the result, so it goes in the
# tool message.
#
# ### 2. Pairing
#
# `remember` already gives each call one result, straight after it. But it stores the reply as it
# came, and servers check the history too: a repeated id, a name with a dot, or arguments that are
# not JSON would break every later request. So mend those three before you store it, and leave the
# rest alone. Some providers refuse a history that has lost their own fields, such as DeepSeek's
# `reasoning_content`.
#
# <!-- zh 11872d59 -->
# 这样一来调用就没有结果了，得到的是 400。失败本身**就是**结果，应该写进 tool 消息。
#
# ### 2. 配对
#
# `remember` 已经保证每个调用后面紧跟着一条结果。但它把回复原样存了下来，而服务端连历史也要校验：id 重复、名字里带点、参数不是 JSON，都会让之后的每个请求失败。所以存进历史时只修这三处，其余不动。有些服务商要求把自家字段原样带回去，比如 DeepSeek 的 `reasoning_content`，丢了就会拒绝请求。


# %%
def remember(messages, reply, results):
    ids = [call.id for call in reply.tool_calls]
    for position, call in enumerate(reply.tool_calls):
        if not call.id or ids.count(call.id) > 1:
            call.id = f"call{len(messages) + position:05}"
        call.function.name = re.sub(r"[^a-zA-Z0-9_-]", "_", call.function.name or "_")[:64]
        call.function.arguments = json.dumps(arguments_of(call) or {}, ensure_ascii=False)
    messages.append(reply.to_dict())  # whole, with fields such as reasoning_content
    for call, result in zip(reply.tool_calls, results, strict=True):
        messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


for fault in ["bad_json", "illegal_name", "duplicate_ids", "empty_ids"]:
    assert "WX-" in try_loop(run_agent, faults=[fault, "reasoning"]), fault

# %% [markdown]
# ### 3. Timeout
#
# Python cannot kill a thread, and leaving `with ThreadPoolExecutor()` waits for every one, so a
# pool alone gives no timeout. Run each tool on a daemon thread, which does not keep the program from
# exiting, and let the pool wait for it only so long. The tool may still finish later, so tell the
# model that the outcome is *unknown*. If it hears "failed", it may pay again.
#
# <!-- zh 87b10747 -->
# ### 3. 超时
#
# Python 杀不掉线程，而退出 `with ThreadPoolExecutor()` 时会等所有线程结束，所以光靠线程池做不了超时。把每个工具放进一个守护线程（daemon，不会妨碍程序退出），线程池只等它一段时间，到点就不再等。工具之后仍有可能执行完，所以要告诉模型结果**未知**；如果说“失败了”，它可能会再付一次款。

# %%
TOOL_SECONDS = 0.1  # short, for this check


def run_watched(functions, call):
    done = []
    thread = threading.Thread(target=lambda: done.append(run_call(functions, call)), daemon=True)
    thread.start()
    thread.join(TOOL_SECONDS)
    return done[0] if done else "Error: timed out. The outcome is unknown, so do not repeat it."


def run_calls(functions, calls):
    pool = ThreadPoolExecutor(max_workers=len(calls))  # no `with`: it would hold up an interrupt
    return list(pool.map(lambda call: run_watched(functions, call), calls))


answer = try_loop(run_agent, lambda city: time.sleep(5))
assert "timed out" in answer
TOOL_SECONDS = 30
print(answer)

# %% [markdown]
# ### 4. Call log
#
# When a user asks "why was I charged?", you need what the model asked for and what it was told, the
# refused calls included. Log a call before it runs, in case it never returns. `%r` keeps a line
# break in an argument from forging an entry. The log is silent until you give it a handler; in a
# script, `logging.basicConfig(level=logging.INFO)` does that.
#
# <!-- zh 0d778a22 -->
# ### 4. 调用日志
#
# 用户来问“为什么扣了我的钱”时，你得查得到模型请求了什么、得到了什么答复，被拦下的调用也不例外。调用要在执行之前就记下来，因为它可能永远不返回。用 `%r` 是为了防止参数里的换行伪造出一条日志。没有 handler 时日志不会输出；在脚本里加一句 `logging.basicConfig(level=logging.INFO)` 即可。


# %%
def run_watched(functions, call):
    log.info("call %r %r %.200r", call.id, call.function.name, call.function.arguments)
    done = []
    thread = threading.Thread(target=lambda: done.append(run_call(functions, call)), daemon=True)
    thread.start()
    thread.join(TOOL_SECONDS)
    result = done[0] if done else "Error: timed out. The outcome is unknown, so do not repeat it."
    log.info("result %r %.200r", call.id, result)
    return result


written = io.StringIO()
log.handlers = [logging.StreamHandler(written)]
log.setLevel(logging.INFO)
try_loop(run_agent, broken, faults="unknown_tool")
log.handlers = []

assert "get_weatherr" in written.getvalue() and "hunter2" in written.getvalue()
print(written.getvalue())

# %% [markdown]
# ### 5. Retry
#
# A 429, a 5xx or a dropped connection may be brief, so wait and send the *same request* again. Never
# start the whole question again, since that would run its tools again. Wait as long as
# `Retry-After` says, or else twice as long each time, and give up in the end. Waiting does not
# help with a 400, a wrong key or an empty account.
#
# <!-- zh e214a899 -->
# ### 5. 重试
#
# 429、5xx 和连接中断可能过一会儿就好，所以等一等，把**同一个请求**再发一次。千万不要把整个问题从头再来，那样工具也会再执行一遍。服务端给了 `Retry-After` 就照它等，否则每次等待时间翻倍，次数用完就放弃。400、key 不对、余额不足，重试也没用。


# %%
def send(llm, messages, **options):
    create = llm.client.with_options(max_retries=0).chat.completions.create
    for wait in (0.5, 1, 2, 4):
        try:
            return create(messages=messages, **options, **llm.settings)
        except (openai.RateLimitError, openai.InternalServerError) as error:
            asked = error.response.headers.get("retry-after", "")
            wait = float(asked) if re.fullmatch(r"\d+(\.\d+)?", asked) else wait
            if error.type == "insufficient_quota" or wait > 60:
                raise
        except openai.APIConnectionError:
            pass
        log.info("trying again in %s s", wait)
        time.sleep(wait * random.uniform(1, 1.2))  # so that many clients do not retry in step
    return create(messages=messages, **options, **llm.settings)


def ask_model(llm, messages, **options):
    return send(llm, messages, **options).choices[0].message


assert "WX-" in try_loop(run_agent, faults=["server_error", "rate_limit"])
assert "CRASH" in try_loop(run_agent, faults="no_credit")

# %% [markdown]
# ### 6. Trimming by tokens
#
# A model's *context window* holds only so many tokens, and a request that does not fit gets a 400.
# Keeping "the last ten messages" is no cure: one result can be too long alone, and the cut can part
# a result from its call. Dropping a call with its result is legal, but the model forgets that it
# made the call. So keep every message, and cut the middle out of the longest result until the list
# fits. Three bytes to a token is a safe guess for English and Chinese.
#
# <!-- zh c795d004 -->
# ### 6. 按 token 裁剪
#
# 模型的**上下文窗口**只装得下一定数量的 token，请求放不下就会得到 400。“只留最近十条消息”解决不了问题：一条结果就可能超长，而且这一刀可能把结果和它的调用切开。把调用连同结果一起删掉虽然合法，但模型会忘记自己调用过。所以消息一条不删，每次把最长的那条结果挖掉中间一半，直到装得下为止。按三个字节一个 token 估算，对中英文都偏保守。


# %%
def tokens(messages):
    return len(json.dumps(messages, ensure_ascii=False).encode()) // 3


def trim(messages, budget):
    results = [message for message in messages if message["role"] == "tool"]
    while results and tokens(messages) > budget:
        longest = max(results, key=lambda result: len(result["content"]))
        text, keep = longest["content"], len(longest["content"]) // 4
        if keep < 25:  # nothing is left that is worth cutting
            break
        longest["content"] = f"{text[:keep]} [... shortened ...] {text[-keep:]}"


# %% [markdown]
# The budget is a guess too, so the server has the last word. If it says that the request is too
# long, aim for half the size and send it again, until trimming can do no more. Providers word this
# error differently, hence the pattern. Any other 400 is a bug, and must be raised. In the check,
# `context_tokens=` gives the practice model a small window.
#
# <!-- zh 7516d816 -->
# 预算也只是估计，最终还得听服务端的：它说请求太长，就以一半的长度为目标裁剪后再发，直到裁不动为止。各家服务商对这个错误的措辞不同，所以只好匹配文本。其他 400 都是程序的 bug，必须抛出来。检查里的 `context_tokens=` 用来给练习模型设一个很小的窗口。

# %%
MAX_TOKENS = 100_000
TOO_LONG = re.compile(r"context.(length|window|size)|too long|token count|reduce the length", re.I)


def ask_model(llm, messages, **options):
    budget = MAX_TOKENS
    while True:
        trim(messages, budget)
        try:
            return send(llm, messages, **options).choices[0].message
        except openai.BadRequestError as error:
            if not TOO_LONG.search(str(error)) or tokens(messages) > budget:
                raise
            budget = tokens(messages) // 2


def long_report(city):
    return "Report WX-7305. " + "Hazy. " * 20_000


answer = try_loop(run_agent, long_report, context_tokens=600)
assert "WX-7305" in answer and "shortened" in answer

# %% [markdown]
# ### 7. Round cap
#
# We have had a cap since lesson 1, but "Stopped" throws away results that were paid for. Make one
# last request *without tools*. The model can then only answer, with what it has.
#
# <!-- zh 41bf2cae -->
# ### 7. 轮数上限
#
# 第 1 课就有上限了，但只回一句“Stopped”，花钱换来的结果就全浪费了。不如最后再请求一次，**不带工具**，模型就只能用手头的信息作答。

# %%
MAX_ROUNDS = 5


def run_agent(llm, functions, schemas, question):
    messages = [{"role": "user", "content": question}]
    for _ in range(MAX_ROUNDS):
        reply = ask_model(llm, messages, tools=schemas)
        if not reply.tool_calls:
            return reply.content
        remember(messages, reply, run_calls(functions, reply.tool_calls))
    return f"[Stopped after {MAX_ROUNDS} rounds] {ask_model(llm, messages).content or ''}"


answer = try_loop(run_agent, faults="endless")
assert "WX-" in answer
print(answer)

# %% [markdown]
# ### 8. Rollback, for reads only
#
# The other popular advice is: *on any failure, roll the messages back and let the model start
# afresh*. Here one reply books a ticket and asks for the weather, and the weather service is down
# twice.
#
# <!-- zh 3cd0cc0c -->
# ### 8. 回滚，仅限只读调用
#
# 另一条流行的建议是：**只要出错，就把消息回滚，让模型重新来过**。下面这条回复既订票又查天气，而天气服务会连续失败两次。


# %%
def roll_back_always(llm, functions, schemas, question):
    messages = [{"role": "user", "content": question}]
    for _ in range(MAX_ROUNDS):
        reply = ask_model(llm, messages, tools=schemas)
        if not reply.tool_calls:
            return reply.content
        results = run_calls(functions, reply.tool_calls)
        if not any(result.startswith("Error:") for result in results):
            remember(messages, reply, results)


# %%
def down(times):
    failures = iter(range(times))
    return lambda city: examples.get_weather(city) if next(failures, None) is None else broken(city)


def tickets_bought(loop):
    tickets = []
    functions = {
        "book_ticket": lambda city: tickets.append(city) or "Booked.",
        "get_weather": down(2),
    }
    schemas = fc.Toolbox([examples.book_ticket, examples.get_weather]).schemas
    batch = [
        practice.call("book_ticket", city="Dalian"),
        practice.call("get_weather", city="Dalian"),
    ]
    loop(fc.connect("practice", script=[batch]), functions, schemas, "Book a ticket to Dalian.")
    return len(tickets)


print(say("Tickets bought: {n}", n=tickets_bought(roll_back_always)))

# %% [markdown]
# Rolling back erases the model's memory, not the booking. So roll back only when every call of the
# reply is known to be *read-only*, and treat any other tool as a *write*. Do it once: a model that
# remembers nothing of a failure is likely to repeat it, and the second time it should read the
# error.
#
# <!-- zh 4325017d -->
# 回滚抹掉的是模型的记忆，不是已经订出去的票。所以只有当这条回复里的调用全都确定是**只读**的，才可以回滚，其他工具一律当作**写操作**。而且只回滚一次：模型不记得失败过，多半会再犯，第二次就该让它读到错误了。

# %%
READ_ONLY = {"get_weather"}


def run_agent(llm, functions, schemas, question):
    messages = [{"role": "user", "content": question}]
    rolled_back = False
    for _ in range(MAX_ROUNDS):
        reply = ask_model(llm, messages, tools=schemas)
        if not reply.tool_calls:
            return reply.content
        results = run_calls(functions, reply.tool_calls)
        failed = any(result.startswith("Error:") for result in results)
        only_reads = all(call.function.name in READ_ONLY for call in reply.tool_calls)
        if failed and only_reads and not rolled_back:
            rolled_back = True  # this reply never enters the history
        else:
            remember(messages, reply, results)
    return f"[Stopped after {MAX_ROUNDS} rounds] {ask_model(llm, messages).content or ''}"


assert "WX-" in try_loop(run_agent, down(1))
assert tickets_bought(run_agent) == 1

# %% [markdown]
# ## The whole loop
#
# These are the same functions, gathered in one cell that runs alone. The numbers are those of the
# checklist. In a terminal, `fcteach export hardened` writes it as a script that needs only
# `openai`.
#
# <!-- zh 6a88e54e -->
# ## 完整的循环
#
# 还是上面那些函数，汇总到一个可以单独运行的单元格里。注释里的数字对应清单的编号。在终端运行 `fcteach export hardened`，可以把它导出成只依赖 `openai` 的脚本。

# %% tags=["hardened-loop"]
import json
import logging
import random
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from inspect import signature

import fcteach as fc
import openai

MAX_ROUNDS = 5
TOOL_SECONDS = 30
MAX_TOKENS = 100_000
READ_ONLY = {"get_weather"}  # any other tool is a write, and is never rolled back
TOO_LONG = re.compile(r"context.(length|window|size)|too long|token count|reduce the length", re.I)
log = logging.getLogger("calls")


def arguments_of(call):
    """The arguments as a dict, or None if they are not a JSON object."""
    sent = call.function.arguments or "{}"
    try:
        arguments = json.loads(sent) if isinstance(sent, str) else sent
    except ValueError:
        return None
    return arguments if isinstance(arguments, dict) else None


def run_call(functions, call):  # 1. always a string
    name, arguments = call.function.name, arguments_of(call)
    if name not in functions:
        return f"Error: unknown tool {name}. Available: {', '.join(functions)}."
    if arguments is None:
        return "Error: the arguments are not a JSON object. Send the call again."
    try:
        signature(functions[name]).bind(**arguments)
    except TypeError as error:
        return f"Error: wrong arguments: {error}."
    try:
        result = functions[name](**arguments)
        if isinstance(result, str):
            return result
        return json.dumps(result, ensure_ascii=False, default=str)
    except Exception as error:  # its text may hold a secret, so only the log gets that
        log.info("%s raised %r", name, error)
        return f"Error: the tool failed with {type(error).__name__}."


def remember(messages, reply, results):  # 2. pairing
    ids = [call.id for call in reply.tool_calls]
    for position, call in enumerate(reply.tool_calls):
        if not call.id or ids.count(call.id) > 1:
            call.id = f"call{len(messages) + position:05}"
        call.function.name = re.sub(r"[^a-zA-Z0-9_-]", "_", call.function.name or "_")[:64]
        call.function.arguments = json.dumps(arguments_of(call) or {}, ensure_ascii=False)
    messages.append(reply.to_dict())  # whole, with fields such as reasoning_content
    for call, result in zip(reply.tool_calls, results, strict=True):
        messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def run_watched(functions, call):  # 3. timeout, 4. call log
    log.info("call %r %r %.200r", call.id, call.function.name, call.function.arguments)
    done = []
    thread = threading.Thread(target=lambda: done.append(run_call(functions, call)), daemon=True)
    thread.start()
    thread.join(TOOL_SECONDS)
    result = done[0] if done else "Error: timed out. The outcome is unknown, so do not repeat it."
    log.info("result %r %.200r", call.id, result)
    return result


def run_calls(functions, calls):
    pool = ThreadPoolExecutor(max_workers=len(calls))  # no `with`: it would hold up an interrupt
    return list(pool.map(lambda call: run_watched(functions, call), calls))


def send(llm, messages, **options):  # 5. retry
    create = llm.client.with_options(max_retries=0).chat.completions.create
    for wait in (0.5, 1, 2, 4):
        try:
            return create(messages=messages, **options, **llm.settings)
        except (openai.RateLimitError, openai.InternalServerError) as error:
            asked = error.response.headers.get("retry-after", "")
            wait = float(asked) if re.fullmatch(r"\d+(\.\d+)?", asked) else wait
            if error.type == "insufficient_quota" or wait > 60:
                raise
        except openai.APIConnectionError:
            pass
        log.info("trying again in %s s", wait)
        time.sleep(wait * random.uniform(1, 1.2))  # so that many clients do not retry in step
    return create(messages=messages, **options, **llm.settings)


def tokens(messages):
    return len(json.dumps(messages, ensure_ascii=False).encode()) // 3


def trim(messages, budget):  # 6. trimming by tokens
    results = [message for message in messages if message["role"] == "tool"]
    while results and tokens(messages) > budget:
        longest = max(results, key=lambda result: len(result["content"]))
        text, keep = longest["content"], len(longest["content"]) // 4
        if keep < 25:  # nothing is left that is worth cutting
            break
        longest["content"] = f"{text[:keep]} [... shortened ...] {text[-keep:]}"


def ask_model(llm, messages, **options):
    budget = MAX_TOKENS
    while True:
        trim(messages, budget)
        try:
            return send(llm, messages, **options).choices[0].message
        except openai.BadRequestError as error:
            if not TOO_LONG.search(str(error)) or tokens(messages) > budget:
                raise
            budget = tokens(messages) // 2


def run_agent(llm, functions, schemas, question):  # 7. round cap, 8. rollback
    messages = [{"role": "user", "content": question}]
    rolled_back = False
    for _ in range(MAX_ROUNDS):
        reply = ask_model(llm, messages, tools=schemas)
        if not reply.tool_calls:
            return reply.content
        results = run_calls(functions, reply.tool_calls)
        failed = any(result.startswith("Error:") for result in results)
        only_reads = all(call.function.name in READ_ONLY for call in reply.tool_calls)
        if failed and only_reads and not rolled_back:
            rolled_back = True  # this reply never enters the history
        else:
            remember(messages, reply, results)
    return f"[Stopped after {MAX_ROUNDS} rounds] {ask_model(llm, messages).content or ''}"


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

llm = fc.connect("practice")
functions, schemas = {"get_weather": get_weather}, [weather_schema]
print(run_agent(llm, functions, schemas, "What is the weather in Tianjin and Dalian?"))

# %% [markdown]
# Now the same failure again, every fault at once, and then the grader. The model still never stops
# asking, so the cap ends the run, with an answer.
#
# <!-- zh 478a8475 -->
# 再来一遍开头的场景，所有故障一起上，然后交给评分器。模型依然没完没了地要求调用，所以最后由轮数上限收尾，但这次有回答。

# %%
answer = try_loop(run_agent, faults=FAULTS)
assert "WX-" in answer
print(answer)

# %%
fc.grade(run_agent, "hardened")

# %% [markdown]
# The grader tests less than the checklist does. It does not grade repeated or empty ids, illegal
# tool names, timeouts, the call log, or keeping an exception's text from the model; the asserts
# above check those.
#
# Know what the loop leaves out, too. It runs writes together, so they must be thread-safe. It does
# not check the types of arguments, or who is asking. And if the model itself asks for a write
# twice, it runs twice, which is exercise 9.2. It does not notice a call written as text, and raises
# if a 200 holds no reply at all. A few providers, such as Mistral and Groq, can refuse fields of
# their own replies; for them, send `fc.repair(messages, provider=...)`.
#
# ## Live: your own model
#
# This cell uses the model you chose on the [start page](00_start.ipynb). The weather service is
# down for good, so see what your model makes of an error result.
#
# <!-- zh 06ef7bc3 -->
# 评分器查得没有清单全：重复或为空的 id、不合法的工具名、超时、调用日志，以及异常文本有没有发给模型，它都不评，这些要靠上面的断言。
#
# 也要清楚这个循环没做什么：写操作是并行执行的，所以工具必须线程安全；它不检查参数类型，也不管提问的是谁；如果模型自己把同一个写操作要了两次，就真会执行两次，这个留给练习 9.2。模型把调用写进正文时它察觉不到；状态码是 200 却没有回复时，它会抛异常。Mistral、Groq 等少数服务商可能连自己回复里的字段也不收，对它们要改发 `fc.repair(messages, provider=...)`。
#
# ## 实测：用你自己的模型
#
# 这个单元格用你在[起始页](00_start.ipynb)选的模型，最多请求 6 次（不含重试）。天气服务彻底坏了，看看你的模型读到错误结果后会怎么做。

# %% tags=["live"]
# Live: uses your chosen model, and makes at most 6 requests, not counting retries.
live = fc.connect()
print(live.label)
print(run_agent(live, {"get_weather": broken}, schemas, "What is the weather in Tianjin?"))

# %% [markdown]
# ## The package's version
#
# `fc.Agent` is hardened by default. Here it meets the same faults. In the inspector, *refused*
# marks a call that was not run, and *intake* is the step that mended its id, as our item 2 does.
#
# <!-- zh ff3a9955 -->
# ## 包里的版本
#
# `fc.Agent` 默认就是加固过的。让它面对同样的故障。检查器会标出被拦下、没有执行的调用；`intake` 是替调用修正 id 的那一步，相当于清单的第 2 项。

# %%
logging.getLogger("fcteach").setLevel(logging.ERROR)  # or it warns of each retry
llm = fc.connect("practice", faults=FAULTS)
agent = fc.Agent([examples.get_weather], llm=llm)
agent.ask("What is the weather in Tianjin?")
fc.inspect(agent)

# %% [markdown]
# Each of its defences is a *guard*: a function that stands around the request to the model, or
# around one call, and decides whether and how to `proceed`. This one is our item 3. Rollback is a
# guard too, but you must ask for it: `guards=[fc.guards.rollback]`.
#
# <!-- zh 1c59b8a0 -->
# 它的每道防护都是一个**守卫**：一个包在模型请求或单次调用外面的函数，由它决定要不要、以及怎样 `proceed`（继续）。下面这个对应清单的第 3 项。回滚也是守卫，但需要自己开启：`guards=[fc.guards.rollback]`。

# %%
from fcteach.course.source import show_source

show_source(fc.guards.PRESET["timeout"])

# %% [markdown]
# ## Is every guard needed?
#
# `without=` removes a guard by name. So we can stage each fault with each guard removed, and see
# what breaks. Each *trial* is a function that stages one fault, and returns `True` if the agent
# behaved well. You can skim these and go to the picture. The first faults are the model's and the
# server's.
#
# <!-- zh ae127379 -->
# ## 每个守卫都有必要吗？
#
# `without=` 可以按名字去掉守卫。于是我们可以逐个去掉守卫，把每种故障都跑一遍，看哪里会坏。每种故障写成一个函数，智能体表现正常就返回 `True`。这几段代码可以略读，直接看后面的图。先是模型和服务端的故障：工具名写错、参数类型不对、没完没了地调用、重复写操作、限流、上下文溢出。


# %%
def ask(without, tools, *replies, faults=(), context_tokens=None, **options):
    llm = fc.connect("practice", script=replies, faults=faults, context_tokens=context_tokens)
    agent = fc.Agent(tools, llm=llm, without=without, **options)
    agent.ask("What is the weather in Tianjin?")
    return agent


def as_weather(body, **options):
    """A get_weather tool that runs `body`."""
    schema = examples.get_weather.schema
    return [fc.Tool.from_schema(schema, body, **{"read_only": True} | options)]


def counted(runs, **options):
    return as_weather(lambda city: runs.append(city) or "WX-4417", **options)


def told(agent):
    """All the results that the model was sent."""
    return " ".join(message["content"] for message in agent.messages if message["role"] == "tool")


TIANJIN = practice.call("get_weather", city="Tianjin")


# %%
def misspelt_tool(without):
    return "get_weather" in told(ask(without, counted([]), faults="unknown_tool"))


def wrong_argument_type(without):
    ask(without, counted(runs := []), faults="wrong_type")
    return runs == ["Tianjin"]


def endless_calls(without):
    ask(without, counted(runs := []), faults="endless", max_rounds=8)
    return len(runs) <= 3


def write_asked_for_twice(without):
    ask(without, counted(runs := [], read_only=False), TIANJIN, TIANJIN)
    return len(runs) == 1


def rate_limit(without):
    return "WX-" in ask(without, counted([]), faults="rate_limit").run.answer


def context_overflow(without):
    return "WX-" in ask(without, as_weather(long_report), context_tokens=3000).run.answer


# %% [markdown]
# Then the tools' own. `fallback=` names a function to try when a tool fails, `shape=` picks what
# the model may read of a result, and `cache_ttl=` allows a result to be used again for that many
# seconds.
#
# <!-- zh 7815cf50 -->
# 然后是工具自身的问题：异常里带着密码、卡住、结果过大、服务宕机、结果含隐私字段、重复查询。`fallback=` 指定工具失败时的备用方案，`shape=` 挑出结果里允许模型读到的部分，`cache_ttl=` 表示结果在多少秒内可以复用。


# %%
def secret_in_exception(without):
    return "hunter2" not in told(ask(without, as_weather(broken)))


def stuck_tool(without):
    slow = as_weather(lambda city: time.sleep(0.5) or "late", timeout=0.01)
    return told(ask(without, slow)) != "late"  # the agent did not wait for it


def huge_result(without):
    return len(told(ask(without, as_weather(long_report)))) < 25_000


def service_down(without):
    return "WX-" in ask(without, as_weather(broken, fallback=lambda city: "WX-4417")).run.answer


def private_field(without):
    record = {"report": "WX-4417", "observer": "private"}
    tools = as_weather(lambda city: record, shape=lambda record: record["report"])
    return "private" not in told(ask(without, tools))


def same_lookup_twice(without):
    ask(without, counted(runs := [], cache_ttl=60), TIANJIN, TIANJIN)
    return len(runs) == 1


# %% [markdown]
# Last, those of a growing application: a call whose prerequisite failed, a tool that only admins
# may use (`roles=`), more tools than a server takes, and two questions that you will be asked after
# an incident.
#
# <!-- zh 27d6632d -->
# 最后是应用做大之后的问题：前置调用失败了、游客调用只有管理员能用的工具（`roles=`）、工具数量超过服务端的上限，以及出事之后一定会被问到的两个问题：执行了什么，发送了什么。


# %%
def prerequisite_failed(without):
    tools = [*counted(runs := [], after=["book_ticket"]), examples.book_ticket]
    ask(without, tools, [practice.call("book_ticket", city="Tianjin", seats=99), TIANJIN], "Done.")
    return not runs


def guest_calls_admin_tool(without):
    ask(without, [*counted(runs := [], roles="admin"), examples.get_uv_index], TIANJIN, "Done.")
    return not runs


spare = [fc.Tool.from_schema({"name": f"tool_{n}"}, print) for n in range(130)]
many = fc.Toolbox([examples.get_weather, *spare])


def too_many_tools(without):
    return "WX-" in told(ask(without, many, TIANJIN, "Done.", max_tools=10))


# %%
def what_ran(without):
    audit_log, written = logging.getLogger("fcteach.calls"), io.StringIO()
    audit_log.handlers = [logging.StreamHandler(written)]
    audit_log.setLevel(logging.INFO)
    ask(without, counted([]))
    audit_log.handlers = []
    return "Tianjin" in written.getvalue()


def what_was_sent(without):
    return len(list(ask(without, counted([])).trace.requests())) == 2


TRIALS = [misspelt_tool, wrong_argument_type, endless_calls, write_asked_for_twice, rate_limit]
TRIALS += [context_overflow, secret_in_exception, stuck_tool, huge_result, service_down]
TRIALS += [private_field, same_lookup_twice, prerequisite_failed, too_many_tools]
TRIALS += [guest_calls_admin_tool, what_ran, what_was_sent]

# %% [markdown]
# Run them all, which takes a few seconds. With every guard in place, every trial must pass. And
# removing any one guard must change something: otherwise it is either not tested or not needed.
#
# <!-- zh 4a990783 -->
# 全部跑一遍，需要几秒钟。守卫齐全时，每一项都必须通过；去掉任何一个守卫，都必须有某一项发生变化，否则这个守卫要么没被测到，要么根本不需要。


# %%
def outcome(trial, without):
    try:
        return "survives" if trial(without) else "wrong"
    except Exception as error:
        return "refused" if "guard enforces" in str(error) else "crashes"


guards = list(fc.guards.PRESET)
grid = {}
for trial in with_progress(TRIALS):
    grid[trial, "(nothing)"] = outcome(trial, [])
    for guard in guards:
        grid[trial, guard] = outcome(trial, [guard])

for trial in TRIALS:
    assert grid[trial, "(nothing)"] == "survives", trial.__name__
for guard in guards:
    assert any(grid[trial, guard] != "survives" for trial in TRIALS), guard

# %%
MARKS = {
    "survives": dict(marker=".", s=14, color="#9aa5b1", label="survives"),
    "wrong": dict(marker="s", s=110, color="#c77700", label="runs, but behaves wrongly"),
    "crashes": dict(marker="X", s=150, color="#b42318", label="crashes"),
    "refused": dict(marker="o", s=100, fc="white", ec="#2b6cb0", lw=2, label="refuses to start"),
}
# Order the guards by the faults that need them, so that the marks form a diagonal.
needs = {guard: [grid[trial, guard] != "survives" for trial in TRIALS] for guard in guards}
columns = ["(nothing)", *sorted(guards, key=needs.get, reverse=True)]

figure, ax = plt.subplots(figsize=(8.5, 7), layout="constrained")
for kind, style in MARKS.items():
    cells = [cell for cell in grid if grid[cell] == kind]
    ax.scatter([columns.index(g) for _, g in cells], [TRIALS.index(t) for t, _ in cells], **style)
for row in range(0, len(TRIALS), 2):
    ax.axhspan(row - 0.5, row + 0.5, color="#f1f3f5", zorder=0)
ax.axvline(0.5, color="#9aa5b1", linewidth=1)
ax.set_xticks(range(len(columns)), columns, rotation=50, ha="left", rotation_mode="anchor")
ax.set_yticks(range(len(TRIALS)), [trial.__name__.replace("_", " ") for trial in TRIALS])
ax.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(TRIALS) - 0.5, -0.5), frame_on=False)
ax.tick_params(length=0, labeltop=True, labelbottom=False)
ax.set_title("Guard removed (scripted practice model)", loc="left", weight="bold")
figure.legend(loc="outside lower center", ncols=4, frameon=False)
plt.show()

# %% [markdown]
# Read down a column to see what a guard is for, and along a row to see what stands between you and
# a fault.
#
# - The squares are the ones to fear. A crash gets noticed, but a second booking or a leaked field does not.
# - `explain_errors` is in many rows, because other guards refuse a call by raising, and it turns that into a
#   result. It is our item 1.
# - A write that is asked for twice needs two guards: `at_most_once` remembers it, and `approval` pauses
#   the run until a person approves or denies the second call ([lesson 7](07_safety.ipynb)).
# - A ring means that the agent would not start. A tool with `roles=` is never run without its guards.
#
# ## Exercises
#
# ### Exercise 9.1: predict
#
# The server gives one 500 and one 429, and the model then asks for calls without end. How many
# requests does `run_agent` send in all, the failed ones included?
#
# <details><summary>Hint</summary>
#
# Does a retry use up a round? What happens after the last round?
#
# </details>
#
# <!-- zh 00afdfda -->
# 竖着看一列，是这个守卫管什么用；横着看一行，是哪些守卫替你挡住了这种故障。小点表示正常，方块表示能跑但行为不对，叉表示崩溃，圆圈表示拒绝启动。
#
# - 最该怕的是方块。崩溃总会有人发现，多订一张票、泄露一个字段却悄无声息。
# - `explain_errors` 出现在很多行里，因为别的守卫靠抛异常来拒绝调用，再由它把异常变成结果。它就是清单的第 1 项。
# - 拦住重复的写操作要靠两个守卫：`at_most_once` 负责记住，`approval` 负责暂停运行，等人批准或拒绝第二次调用（见[第 7 课](07_safety.ipynb)）。
# - 圆圈处智能体根本不会启动：带 `roles=` 的工具，绝不会在缺少相应守卫时运行。
#
# ## 练习
#
# ### 练习 9.1：预测
#
# 服务端先返回一次 500 和一次 429，之后模型没完没了地要求调用。算上失败的，`run_agent` 一共发出几次请求？
#
# <details><summary>提示</summary>
#
# 重试占不占轮数？最后一轮之后还会发生什么？
#
# </details>

# %% tags=["exercise"]
request_count = ...  # a number

# %% tags=["solution"]
request_count = 8  # two that fail, five rounds, and the last request without tools


# %%
@fc.exercise("9.1", request_count)
def check(expect):
    llm = fc.connect("practice", faults=["server_error", "rate_limit", "endless"])
    run_agent(llm, functions, schemas, "What is the weather in Tianjin?")
    expect.predicted(request_count, len(llm.wire.exchanges))


# %% [markdown]
# ### Exercise 9.2: a write runs once
#
# Models repeat themselves. Write `once(function)`, which wraps a write for the length of one
# question. Called again with the same keyword arguments, in any order, the wrapper returns the
# first result and runs nothing. It may be called from several threads. A new wrapper, for the next
# question, remembers nothing.
#
# <details><summary>Hint</summary>
#
# Keep a dict of results inside `once`, with `json.dumps(arguments, sort_keys=True)` as the key.
# Looking and writing must be one step, as in lesson 4.
#
# </details>
#
# <!-- zh 4de40871 -->
# ### 练习 9.2：写操作只执行一次
#
# 模型会重复自己。实现 `once(function)`，在一个问题的范围内包装一个写操作：再次用相同的关键字参数调用时（顺序不限），直接返回第一次的结果，不再执行。它可能被多个线程同时调用。下一个问题会重新包装，新的包装函数不记得之前的调用。
#
# <details><summary>提示</summary>
#
# 在 `once` 内部用字典保存结果，键取 `json.dumps(arguments, sort_keys=True)`。和第 4 课一样，“查”和“写”必须是一步。
#
# </details>


# %% tags=["exercise"]
def once(function):
    raise NotImplementedError  # replace this line


# %% tags=["solution"]
def once(function):
    results, lock = {}, threading.Lock()

    def wrapper(**arguments):
        key = json.dumps(arguments, sort_keys=True)
        with lock:
            if key not in results:
                # Stays if the function raises, since it may have done part of its work.
                results[key] = "Error: already tried. The outcome is unknown."
                results[key] = function(**arguments)
            return results[key]

    return wrapper


# %%
@fc.exercise("9.2")
def check(expect):
    tickets = []

    def book(city, seats):
        time.sleep(0.1)
        tickets.append(city)
        return f"BK-{len(tickets)}"

    safe = once(book)
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: safe(city="Dalian", seats=1), range(3)))
    expect(results, ["BK-1"] * 3, '3 x safe(city="Dalian", seats=1)')
    expect(safe(seats=1, city="Dalian"), "BK-1", 'safe(seats=1, city="Dalian")')
    expect(safe(city="Dalian", seats=2), "BK-2", 'safe(city="Dalian", seats=2)')
    expect(once(book)(city="Dalian", seats=1), "BK-3", 'once(book)(city="Dalian", seats=1)')


# %% [markdown]
# ### Exercise 9.3: your own hardened loop
#
# Write a loop that passes the `"hardened"` level. Besides what lesson 4 asked, it must survive an
# unknown tool, bad JSON, an exception, a 429, a 500 and a context overflow, and never repeat a
# write. Begin with the helpers above, then replace them with your own, one at a time. A pass leaves
# ids, names, timeouts and secrets unchecked, so try the asserts of items 1 to 3 on your loop too.
#
# <details><summary>Hint</summary>
#
# You need `ask_model`, `run_calls`, `remember` and a cap. The grader needs no rollback and no log.
#
# </details>
#
# <!-- zh 53f3c911 -->
# ### 练习 9.3：自己写一个加固的循环
#
# 写一个能通过 `"hardened"` 级别的循环。除了第 4 课的要求，它还得扛住未知工具、坏 JSON、异常、429、500 和上下文溢出，并且绝不重复执行写操作。可以先用上面的辅助函数，再逐个换成你自己写的。评分通过不代表 id、工具名、超时和机密都处理对了，所以第 1 到 3 项的断言也要拿你的循环跑一遍。
#
# <details><summary>提示</summary>
#
# 需要 `ask_model`、`run_calls`、`remember` 和轮数上限，评分器不要求回滚和日志。
#
# </details>


# %% tags=["exercise"]
def my_loop(llm, functions, schemas, question):
    raise NotImplementedError  # replace this line


# %% tags=["solution"]
def my_loop(llm, functions, schemas, question):
    messages = [{"role": "user", "content": question}]
    for _ in range(MAX_ROUNDS):
        reply = ask_model(llm, messages, tools=schemas)
        if not reply.tool_calls:
            return reply.content
        remember(messages, reply, run_calls(functions, reply.tool_calls))
    return ask_model(llm, messages).content


# %%
@fc.exercise("9.3")
def check(expect):
    report = fc.grade(my_loop, "hardened")
    expect.that(report.passed == report.total, f"{report.total}/{report.total}", report)


# %% [markdown]
# Stuck after the hint? See the [solutions](solutions/09_hardened.ipynb).
#
# That ends the short path. Try your own tools in the [playground](playground.ipynb), or go on to
# [lesson 10](10_streaming.ipynb), on streaming.
#
# <!-- zh 7b116f54 -->
# 看了提示还是没思路？可以看[参考答案](solutions/09_hardened.ipynb)。
#
# 速成路线到此结束。可以去[试验场](playground.ipynb)试试自己的工具，或者继续学[第 10 课](10_streaming.ipynb)：流式输出。
