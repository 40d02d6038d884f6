# %% [markdown]
# # 6. Limits
#
# Nothing raises, and yet the question never ends: the model goes in circles, a tool hangs, the
# server says "later". How do you bound what one question can cost? You will put a limit on rounds,
# repeats, waiting, retries and the age of a result, and keep a log of it all.
#
# The data is made up and the failures are **scripted**. Token counts are the practice model's
# estimates: read their shape, not their size.
#
# <!-- zh 22275e3f -->
# # 6. 给一切设上限
#
# 没有任何异常，问题却迟迟答不完：模型在兜圈子，工具卡住了，服务端让你稍后再来。怎样给一个问题的开销封顶？这一课要给轮数、重复、等待、重试和结果的有效期都设上限，再把这一切记进日志。
#
# 数据是虚构的，故障由**脚本生成**。token 数是练习模型的估算值，看趋势就好，别在意绝对值。

# %%
import json
import threading
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import accumulate

import fcteach as fc
import matplotlib.pyplot as plt
import openai
from fcteach.course.examples import book_ticket, get_uv_index, get_weather
from fcteach.course.source import show_source
from fcteach.i18n import say

# %% [markdown]
# ## Break it first
#
# Give each half of the loop a function: `ask_model` makes one request and notes its cost, and
# `run_tool` runs one call. Lesson 5's defences are left out, to keep the cells short.
#
# <!-- zh e9f470ba -->
# ## 先看它怎么出错
#
# 把循环的两半各写成一个函数：`ask_model` 发一次请求并记下开销，`run_tool` 执行一个调用。为了让单元格短一些，这里省略了第 5 课的防护。

# %%
box = fc.Toolbox([get_weather, get_uv_index])
QUESTION = "What is the weather in Tianjin?"


def ask_model(llm, messages, bill, **options):
    response = llm.client.chat.completions.create(messages=messages, **options, **llm.settings)
    bill.append(response.usage.total_tokens)
    return response.choices[0].message


def run_tool(name, arguments):
    return box.functions[name](**arguments)


# %% [markdown]
# Here is the loop as it is often written, with `while True`. The `endless` fault asks for the same
# call for ever, so the cell pulls the plug after 20 rounds.
#
# <!-- zh 2cfbf722 -->
# 很多人会把循环写成 `while True`。`endless` 故障会让模型永远重复同一个调用，所以这个单元格在 20 轮之后强行断电。

# %%
llm = fc.connect("practice", faults="endless")
messages, runaway = [{"role": "user", "content": QUESTION}], []
while True:
    reply = ask_model(llm, messages, runaway, tools=box.schemas)
    if not reply.tool_calls or len(runaway) == 20:
        break
    messages.append(reply.to_dict())
    for call in reply.tool_calls:
        result = run_tool(call.function.name, json.loads(call.function.arguments))
        messages.append({"role": "tool", "tool_call_id": call.id, "content": result})

print(say("Tokens, first round and last: {a:,} and {b:,}", a=runaway[0], b=runaway[-1]))
fc.inspect(llm, round=4)

# %% [markdown]
# Every round resends all the rounds before it, so each costs more than the last, and the total
# grows with the square of the rounds. The weather was there after the first.
#
# ## A round cap that still answers
#
# Lesson 1 stopped after five rounds and threw the results away. Do better: make one last request
# **without tools**. The model can then only answer, from what it has. The loop also keeps a history
# of calls, for the next step.
#
# <!-- zh 36c1ab0b -->
# 每一轮都要把之前所有的轮次重发一遍，所以一轮比一轮贵，总开销随轮数的平方增长。而天气在第一轮就查到了。
#
# ## 到了上限，也要给出回答
#
# 第 1 课在五轮之后直接停下，查到的结果全扔了。更好的做法是最后再发一次**不带工具**的请求，模型就只能根据手头的结果作答。循环里还记了一份调用历史，下一步要用。


# %%
def run_agent(llm, question, max_rounds=5, is_stuck=None, ask_model=ask_model, run_tool=run_tool):
    messages, bill, history = [{"role": "user", "content": question}], [], []
    for _ in range(max_rounds):
        reply = ask_model(llm, messages, bill, tools=box.schemas)
        if not reply.tool_calls:
            return reply.content, bill
        messages.append(reply.to_dict())
        for call in reply.tool_calls:
            name, arguments = call.function.name, json.loads(call.function.arguments)
            result = run_tool(name, arguments)
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
            history.append((name, json.dumps(arguments, sort_keys=True), result))
        if is_stuck and is_stuck(history):
            break
    return ask_model(llm, messages, bill).content, bill


answer, capped = run_agent(fc.connect("practice", faults="endless"), QUESTION, max_rounds=10)
print(answer)

# %% [markdown]
# ## A repeat limit
#
# A long task needs a high cap, and then a stuck model uses all of it. Better to notice the circle.
# The obvious test compares a call with the one before. It misses a model that alternates, A-B-A-B,
# which the `ping_pong` fault stages. Counting catches both.
#
# <!-- zh aff586ec -->
# ## 限制重复
#
# 长任务需要较高的轮数上限，可模型一旦卡住，就会把额度用光。最好能发现它在兜圈子。最容易想到的办法是和上一个调用比较，但这抓不到 A-B-A-B 式的来回交替，`ping_pong` 故障演的就是这种情况。改成计数，两种都能抓到。


# %%
def same_as_last(history):
    return len(history) > 1 and history[-1] == history[-2]


def seen_three_times(history):
    return max(Counter(history).values()) >= 3


bills = {}
for fault in ("endless", "ping_pong"):
    for is_stuck in (same_as_last, seen_three_times):
        llm = fc.connect("practice", faults=fault)
        _, bills[fault, is_stuck] = run_agent(llm, QUESTION, max_rounds=10, is_stuck=is_stuck)
        cost = say("{count} requests were made", count=len(bills[fault, is_stuck]))
        print(f"{fault:10} {is_stuck.__name__:17} {cost}")

# %% [markdown]
# The result is part of each entry on purpose. Polling a job is the same call many times, but while
# the answer moves from 10% to 40% to 90%, it is progress and is not stopped.
#
# Here is the endless model's bill, with and without the limits.
#
# <!-- zh 7c816ea1 -->
# 历史的每一项都带上了结果，这是有意的。轮询任务进度也是反复发同一个调用，但只要结果从 10% 变到 40% 再到 90%，就说明有进展，不该拦。
#
# 下面是同一个死循环模型在有无上限时的账单。

# %%
figure, axes = plt.subplots(figsize=(7, 3.4), layout="constrained")
for label, bill, marker in [
    ("no limit (cut off by hand)", runaway, "."),
    ("round cap of 10", capped, "s"),
    ("round cap and repeat limit", bills["endless", seen_three_times], "o"),
]:
    rounds = range(1, len(bill) + 1)
    axes.plot(rounds, list(accumulate(bill)), marker=marker, label=f"{label}: {sum(bill):,}")
axes.set(xlabel="request", ylabel="tokens so far (estimated)", xticks=[1, 5, 10, 15, 20])
axes.set_title("The cost of one question (scripted endless loop)")
axes.legend()
plt.show()

# %% [markdown]
# ## A timeout
#
# No count of rounds helps with a tool that hangs. The remaining limits each wrap a function in
# another with the same signature, so the loop stays as it is.
#
# The usual first try is a thread pool with `result(timeout=...)`. Time it, on a tool that takes a
# whole second.
#
# <!-- zh 21c82dbd -->
# ## 超时
#
# 工具卡住的时候，数轮数没有用。剩下的几种限制，都是用一个签名相同的函数把原函数包起来，循环本身不用改。
#
# 多数人的第一反应是线程池加 `result(timeout=...)`。拿一个要跑整整一秒的工具，给它计个时。


# %%
def stuck_tool(name, arguments):
    time.sleep(1)
    return run_tool(name, arguments)


start = time.monotonic()
try:
    with ThreadPoolExecutor() as pool:
        pool.submit(stuck_tool, "get_weather", {"city": "Tianjin"}).result(timeout=0.1)
except TimeoutError:
    print(f"TimeoutError: {time.monotonic() - start:.1f} s")

# %% [markdown]
# The limit was a tenth of that. Leaving the `with` block waits for the thread, and **Python cannot
# kill a thread**. All you can do is stop waiting. Use a daemon thread, which does not keep the
# program from exiting, and leave it behind.
#
# <!-- zh 4e3c6820 -->
# 设的超时只有它的十分之一。原因是退出 `with` 块时要等线程结束，而 **Python 没法杀掉线程**，你能做的只是不再等它。改用守护线程（daemon），它不会妨碍程序退出，到点就把它丢在那里。


# %%
def with_timeout(proceed, seconds):
    def limited(name, arguments):
        future = Future()

        def work():
            try:
                future.set_result(proceed(name, arguments))
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        try:
            return future.result(seconds)
        except TimeoutError:
            return "Error: the tool timed out and may still be running. Its outcome is unknown."

    return limited


llm, start = fc.connect("practice"), time.monotonic()
answer, _ = run_agent(llm, QUESTION, run_tool=with_timeout(stuck_tool, 0.1))
print(f"{answer}\n{time.monotonic() - start:.1f} s")

# %% [markdown]
# The message says "unknown", not "failed". The tool is still running, and may yet succeed.
#
# ## Retrying the model
#
# A 429 usually means too many requests, and a 500 a bad moment on the server. Neither lasts. The
# SDK retries twice without a word; `max_retries=0` switches that off so that you can see them.
#
# Wait as long as the `Retry-After` header says, or else twice as long each time. Give up after a
# few tries. And read the error: an empty account can be a 429 too, and waiting will not fill it.
#
# <!-- zh 39ad2708 -->
# 消息里写的是“结果未知”，而不是“失败”。工具还在跑，说不定最后会成功。
#
# ## 重试模型请求
#
# 429 通常表示请求太频繁，500 表示服务端一时出了问题，两者都会过去。SDK 默认会悄悄重试两次，这里用 `max_retries=0` 关掉，好看清过程。
#
# 响应头有 `Retry-After` 就照它等，没有就每次等待时间翻倍，试几次不行就放弃。还要看清错误内容：余额不足也可能是 429，等多久都不会好。


# %%
def with_retry(proceed, waits=(0.1, 0.2, 0.4)):  # in production, start near a second
    def patient(*arguments, **options):
        for backoff in waits:
            try:
                return proceed(*arguments, **options)
            except (openai.RateLimitError, openai.InternalServerError) as error:
                wait = float(error.response.headers.get("retry-after", backoff))
                if error.code == "insufficient_quota" or wait > 60:
                    raise
                print(f"  {error.status_code}: sleep({wait})")
                time.sleep(wait)
        return proceed(*arguments, **options)

    return patient


# %%
for faults in (["rate_limit", "server_error"], ["no_credit"]):
    for label, asking in {"ask_model": ask_model, "with_retry": with_retry(ask_model)}.items():
        print(faults, label)
        llm = fc.connect("practice", faults=faults, max_retries=0)
        try:
            print(" ", run_agent(llm, QUESTION, ask_model=asking)[0])
        except openai.APIStatusError as error:
            print(f"  {type(error).__name__}: {error.body['message']}")

# %% [markdown]
# The retry goes around one request, never around the whole loop, which would run the tools again.
#
# ## A cache that forgets
#
# Users ask the same thing again and again, so you put `functools.cache` on the weather. Then a day
# passes. The clock here is a variable, so that we need not wait.
#
# <!-- zh 4d18ba60 -->
# 重试只包住一次请求，千万别包住整个循环，否则工具会再执行一遍。
#
# ## 会过期的缓存
#
# 用户总在问同样的问题，于是你给查天气加上了 `functools.cache`。然后一天过去了。这里的时钟是个变量，省得真等一天。

# %%
HOUR = 3600


def weather_now(city):
    return f"{city}: {'sunny' if now < 24 * HOUR else 'storm'}, measured at hour {now / HOUR:g}"


cached_weather = cache(weather_now)
for now in (9 * HOUR, 9.1 * HOUR, 33 * HOUR):
    print(say("Asked at hour {hour:g}:", hour=now / HOUR), cached_weather("Tianjin"))

# %% [markdown]
# That is yesterday's sunshine in today's storm, and the model cannot tell. Give each entry a *time
# to live* (TTL), chosen by how fast the truth changes. Keep no failures. And cache only read-only
# tools: a cached booking is a booking that was never made.
#
# <!-- zh c86abb55 -->
# 外面下着暴雨，报的却是昨天的晴天，而模型根本看不出来。要给每条缓存设一个**有效期**（TTL），长短取决于真实数据变得多快。失败的结果不要存。而且只能缓存只读工具：订票命中了缓存，就等于没订。


# %%
def with_cache(proceed, ttl, clock=time.time):
    kept = {}

    def cached(name, arguments):
        key = name, json.dumps(arguments, sort_keys=True)
        if key in kept and clock() - kept[key][0] < ttl:
            return kept[key][1]
        result = proceed(name, arguments)
        if not result.startswith("Error"):
            kept[key] = clock(), result
        return result

    return cached


fresh = with_cache(lambda name, arguments: weather_now(**arguments), ttl=600, clock=lambda: now)
for now in (9 * HOUR, 9.1 * HOUR, 33 * HOUR):
    result = fresh("get_weather", {"city": "Tianjin"})
    print(say("Asked at hour {hour:g}:", hour=now / HOUR), result)

# %% [markdown]
# ## A call log
#
# When a limit is hit at night, the log is all that you have: who, when, which tool, with what, how
# it ended and how long it took. It is one more wrapper, and wrappers stack. Put the log outermost,
# so that it also sees the calls that the cache answers.
#
# <!-- zh cd618978 -->
# ## 调用日志
#
# 半夜触发了某个上限，你能依靠的只有日志：谁、什么时候、哪个工具、什么参数、结果如何、花了多久。它也是一层包装，而包装可以层层叠加。日志要放在最外层，这样命中缓存的调用也能记下来。


# %%
def with_log(proceed, user):
    def logged(name, arguments):
        at, start, outcome = time.strftime("%H:%M:%S"), time.monotonic(), "failed"
        try:
            result = proceed(name, arguments)
            outcome = "failed" if result.startswith("Error") else "ok"
            return result
        finally:
            took = f"{time.monotonic() - start:.2f} s"
            print(at, user, name, json.dumps(arguments), outcome, took)

    return logged


stack = with_log(with_cache(with_timeout(stuck_tool, 5), ttl=600), user="alice")
llm = fc.connect("practice", faults="endless")
answer, _ = run_agent(llm, QUESTION, is_stuck=seen_three_times, run_tool=stack)

# %% [markdown]
# Only the first call waited. The cache made the repeats fast, but each still cost a round: it is no
# substitute for the repeat limit.
#
# ## The package's version
#
# Each wrapper above has a request and a `proceed`, so each is a guard, as in lesson 5. Compare the
# package's `retry` with yours. It adds a little randomness, so that many clients do not return at
# once.
#
# <!-- zh 25d3634a -->
# 只有第一次调用真的等了。缓存让重复的调用变快了，但每次仍然要花一轮请求，所以它代替不了重复限制。
#
# ## 包里的版本
#
# 上面每一层包装，拿到的都是一个请求和一个 `proceed`，所以它们都是第 5 课说的守卫。把包里的 `retry` 和你写的比一比：它多加了一点随机量，免得大量客户端同时回来重试。

# %%
show_source(fc.guards.PRESET["retry"])

# %% [markdown]
# | Limit | In the package | Default |
# |---|---|---|
# | Round cap | `fc.Agent(max_rounds=...)` | 5, then one request without tools |
# | Repeat limit | On by default | Refuses the call and says why; a second refusal ends the run |
# | Timeout | `@fc.tool(timeout=...)` | 30 seconds |
# | Retry | On by default | 4 retries, then `fc.ModelError`; `agent.resume()` goes on from there |
# | Cache | `@fc.tool(read_only=True, cache_ttl=...)` | Off. It belongs to one conversation, and any write clears it |
# | Call log | `agent.audit`, and the logger `fcteach.calls` | |
#
# Here are a 429 and A-B-A-B together, with a cap too high to help. The retry announces itself in a
# warning, and `fc.User` names who is asking, for the log.
#
# <!-- zh 3e519a6d -->
# | 限制 | 包里的写法 | 默认行为 |
# |---|---|---|
# | 轮数上限 | `fc.Agent(max_rounds=...)` | 5 轮，然后发一次不带工具的请求 |
# | 重复限制 | 默认开启 | 拒绝调用并说明原因，第二次拒绝就结束运行 |
# | 超时 | `@fc.tool(timeout=...)` | 30 秒 |
# | 重试 | 默认开启 | 重试 4 次后抛出 `fc.ModelError`，可以用 `agent.resume()` 接着跑 |
# | 缓存 | `@fc.tool(read_only=True, cache_ttl=...)` | 关闭。缓存只属于一个对话，任何写操作都会清空它 |
# | 调用日志 | `agent.audit`，以及名为 `fcteach.calls` 的 logger | |
#
# 下面同时安排 429 和 A-B-A-B，并把轮数上限调到高得起不了作用。重试时会打印一条警告；`fc.User` 表示提问的是谁，会记进日志。

# %%
weather = fc.tool(get_weather, timeout=5, cache_ttl=600)
llm = fc.connect("practice", faults=["rate_limit", "ping_pong"])
agent = fc.Agent([weather, get_uv_index], llm=llm, max_rounds=50, user=fc.User("alice"))
run = agent.ask(QUESTION)
print(run.status, run.reason)
for entry in agent.audit:
    print(entry["round"], entry["user"], entry["tool"], entry["arguments"], entry["outcome"])
fc.inspect(agent)

# %% [markdown]
# ### A guard of your own
#
# Mark a function with `@fc.tool_guard` and give it to the agent. It can change the request, change
# the result, refuse with a `ToolError`, or answer by itself. This one rehearses writes without
# running them.
#
# <!-- zh da787a92 -->
# ### 写一个自己的守卫
#
# 用 `@fc.tool_guard` 标记一个函数，交给智能体即可。它可以改请求、改结果、用 `ToolError` 拒绝，也可以自己直接作答。下面这个守卫让写操作只演练、不执行。


# %%
@fc.tool_guard
def dry_run(request, proceed):
    if request.tool.read_only:
        return proceed(request)
    return f"Dry run, nothing was done: {request.name} {request.arguments}"


agent = fc.Agent([get_weather, book_ticket], llm=fc.connect("practice"), guards=[dry_run])
print(agent.ask("What is the weather in Dalian? Book a ticket to Dalian.").answer)

# %% [markdown]
# ## Live: a job that never finishes
#
# The tool invites the model to keep asking. Yours may give up by itself or run into the cap.
# Whatever it does, you knew the most that it could cost before you ran the cell.
#
# <!-- zh 710e615f -->
# ## 实测：一个永远做不完的任务
#
# 这个工具在引诱模型不停地问下去。你的模型可能自己放弃，也可能撞到轮数上限。不管哪种，运行之前你就知道最多花多少：4 次请求（不含重试）。


# %% tags=["live"]
# Live: uses your chosen model, and makes at most 4 requests, not counting retries.
@fc.tool(read_only=True)
def get_job_status(job_number: int) -> str:
    """Get the current status of a job."""
    return "Status not known yet. Call this tool again."


live = fc.Agent([get_job_status], llm=fc.connect(), max_rounds=3)
print(repr(live.ask("What is the status of job 4410?")))
fc.inspect(live)

# %% [markdown]
# ## Exercises
#
# ### Exercise 6.1: predict
#
# A colleague wraps a payment in `with_timeout`, and tries it up to three times until the result is
# no error. Today the bank works, but always takes longer than the timeout. The user is told that
# the payment timed out. A minute later, how many payments has the bank made?
#
# <details><summary>Hint</summary>
#
# What becomes of the thread after `future.result` stops waiting?
#
# </details>
#
# <!-- zh 4a44b53f -->
# ## 练习
#
# ### 练习 6.1：预测
#
# 同事用 `with_timeout` 包住了付款操作，只要返回错误就再试，总共最多试三次。今天银行一切正常，只是每次都比超时时间慢。用户被告知付款超时了。一分钟后，银行实际扣了几次款？
#
# <details><summary>提示</summary>
#
# `future.result` 不再等待之后，那个线程怎么样了？
#
# </details>

# %% tags=["exercise"]
payment_count = ...  # a number

# %% tags=["solution"]
payment_count = 3  # each abandoned thread finishes its work, so never retry a write that timed out


# %%
@fc.exercise("6.1", payment_count)
def check(expect):
    payments, a_minute_later = [], threading.Event()

    def slow_bank(name, arguments):
        a_minute_later.wait()
        payments.append(arguments)
        return "Paid"

    for _ in range(3):
        if not with_timeout(slow_bank, 0.01)("pay", {"yuan": 100}).startswith("Error"):
            break
    a_minute_later.set()
    time.sleep(0.3)
    expect.predicted(payment_count, len(payments))


# %% [markdown]
# ### Exercise 6.2: a model that varies its mistakes
#
# A model tries `Tianjin`, `tianjin`, `Tian Jin`, and each call fails. No two entries are equal, so
# `seen_three_times` never fires. Write `keeps_failing(history)`: true when some tool's own last
# three results all start with `"Error"`, whatever the arguments, and whatever other tools ran in
# between. Each entry is `(name, arguments, result)`.
#
# <details><summary>Hint</summary>
#
# Walk through the history with a count for each name. A failure adds one, and a success sets it to
# 0.
#
# </details>
#
# <!-- zh d6ea16b8 -->
# ### 练习 6.2：变着花样犯错的模型
#
# 模型依次尝试 `Tianjin`、`tianjin`、`Tian Jin`，每次都失败。历史里没有两项是相同的，所以 `seen_three_times` 永远不会触发。请写 `keeps_failing(history)`：只要某个工具自己最近的三次结果都以 `"Error"` 开头就返回真，不管参数是什么，也不管中间穿插了哪些别的工具。历史的每一项是 `(name, arguments, result)`。
#
# <details><summary>提示</summary>
#
# 遍历历史，给每个工具名记一个数：失败加一，成功清零。
#
# </details>


# %% tags=["exercise"]
def keeps_failing(history):
    raise NotImplementedError  # replace this line


# %% tags=["solution"]
def keeps_failing(history):
    in_a_row = Counter()
    for name, _, result in history:
        in_a_row[name] = in_a_row[name] + 1 if result.startswith("Error") else 0
    return any(count >= 3 for count in in_a_row.values())


# %%
@fc.exercise("6.2")
def check(expect):
    # A letter is a call of that tool, and a capital is one that failed.
    stuck, not_stuck = ["AAA", "aAAAA", "AbAbA", "AAAb"], ["AA", "aaa", "AAaA", "ABC", "AAAa"]
    for calls in stuck + not_stuck:
        history = [
            (letter.lower(), f'{{"n": {n}}}', f"Error: {n}" if letter.isupper() else "ok")
            for n, letter in enumerate(calls)
        ]
        expect(bool(keeps_failing(history)), calls in stuck, f"keeps_failing({history})")


# %% [markdown]
# ### Exercise 6.3: a limit of your own
#
# Write a guard that stops `book_ticket` from running for more than 4 seats, and tells the model
# that the limit is 4. Smaller bookings and other tools must work as before.
#
# <details><summary>Hint</summary>
#
# Start from `dry_run`. Look at `request.name` and `request.arguments["seats"]`, and raise
# `fc.ToolError` before you call `proceed`.
#
# </details>
#
# <!-- zh 1bc46bcf -->
# ### 练习 6.3：自己定一条上限
#
# 写一个守卫：`book_ticket` 超过 4 个座位时不许执行，并告诉模型上限是 4。座位数没超的预订和其他工具都要照常工作。
#
# <details><summary>提示</summary>
#
# 照着 `dry_run` 改。看 `request.name` 和 `request.arguments["seats"]`，在调用 `proceed` 之前抛出 `fc.ToolError`。
#
# </details>


# %% tags=["exercise"]
@fc.tool_guard
def seat_limit(request, proceed):
    raise NotImplementedError  # replace this line


# %% tags=["solution"]
@fc.tool_guard
def seat_limit(request, proceed):
    if request.name == "book_ticket" and request.arguments["seats"] > 4:
        raise fc.ToolError("One booking holds at most 4 seats.", then="ask_user")
    return proceed(request)


# %%
@fc.exercise("6.3")
def check(expect):
    agent = fc.Agent([book_ticket, get_weather], llm=fc.connect("practice"), guards=[seat_limit])
    weather = agent.call("get_weather", {"city": "Dalian"})
    if "NotImplementedError" in weather.text:  # the agent caught it
        raise NotImplementedError
    expect(weather.text, get_weather("Dalian"), "get_weather('Dalian')")
    for seats in (1, 4):
        result = agent.call("book_ticket", {"city": "Dalian", "seats": seats})
        expect(result.text, book_ticket("Dalian", seats), f"book_ticket('Dalian', {seats})")
    result = agent.call("book_ticket", {"city": "Dalian", "seats": 5})
    expect(agent.trace.direct[-1].started, False, "book_ticket('Dalian', 5): started")
    names_the_limit = any(word in result.text.lower() for word in ("4", "four", "四"))
    expect.that(names_the_limit, "... 4 ...", result.text, "book_ticket('Dalian', 5)")


# %% [markdown]
# Stuck after the hint? See the [solutions](solutions/06_limits.ipynb).
#
# Next: [lesson 7](07_safety.ipynb), on calls that work perfectly and should never have run.
#
# <!-- zh 2e99279b -->
# 看了提示还是没思路？可以看[参考答案](solutions/06_limits.ipynb)。
#
# 下一课：[第 7 课](07_safety.ipynb)，讲那些执行得很顺利、却根本不该执行的调用。
