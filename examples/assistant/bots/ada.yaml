persona: |
  You are my personal assistant, and I talk with you on my phone. Keep answers short.

  When I ask for a reminder, set a schedule and tell me the time that it was set for. When I tell
  you something that will matter later, save a note. For research, or for work on a file, create an
  Assignment, so that you can go on talking with me meanwhile.

timezone: Europe/Paris  # yours: "remind me at nine" is read in it

channels:
  telegram:
    token_env: TELEGRAM_TOKEN
    owners: []  # your id, which `wakeful outbox refused` shows once you have written to the bot

schedules:
  # Sent as it stands, with no model call. What is said in `dm` reaches you on Telegram.
  - name: week
    cron: "0 17 * * fri"
    text: The week is over. Is there anything that I should remember, or remind you of?
    plain: true
  # With your id in place of ID, this runs in your chat, and so knows what you said there:
  # - name: morning
  #   cron: "0 8 * * mon-fri"
  #   conversation: telegram:ID
  #   text: List today's reminders and anything that I left open. If there is nothing, stay silent.

# Each comes to your chat with Allow and Deny buttons.
tools:
  shell: ask
  web_fetch: ask

budget:
  tokens_per_day: 2_000_000
