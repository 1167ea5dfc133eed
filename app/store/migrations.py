"""The schema. A store at version N has had the first N migrations, so they are only appended."""

MIGRATIONS = (
    """
    CREATE TABLE chats (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL UNIQUE COLLATE NOCASE,
        named INTEGER NOT NULL,
        title TEXT NOT NULL,
        updated REAL NOT NULL,
        messages INTEGER NOT NULL DEFAULT 0,
        fingerprint TEXT
    );
    CREATE INDEX chats_by_fingerprint ON chats (fingerprint);
    CREATE TABLE actions (
        chat INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE,
        number INTEGER NOT NULL,
        body BLOB NOT NULL,
        UNIQUE (chat, number)
    );
    CREATE TABLE unfinished (
        chat INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE,
        kind TEXT NOT NULL,
        body BLOB NOT NULL,
        UNIQUE (chat, kind)
    );
    CREATE TABLE segments (
        id INTEGER PRIMARY KEY,
        chat INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE,
        hash BLOB NOT NULL,
        body BLOB NOT NULL,
        UNIQUE (chat, hash)
    );
    CREATE TABLE requests (
        id INTEGER PRIMARY KEY,
        chat INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE,
        purpose TEXT NOT NULL,
        model TEXT NOT NULL,
        message INTEGER NOT NULL,
        estimate INTEGER NOT NULL,
        overhead INTEGER NOT NULL,
        segments BLOB NOT NULL,
        envelope BLOB NOT NULL
    );
    CREATE INDEX requests_by_chat ON requests (chat);
    CREATE TABLE models (key TEXT PRIMARY KEY, body BLOB NOT NULL)
    """,
    # Format 2. Its events have kinds and fields that format 1 would misread.
    """
    CREATE TABLE chat_images (
        chat INTEGER NOT NULL REFERENCES chats ON DELETE CASCADE,
        hash TEXT NOT NULL,
        UNIQUE (chat, hash)
    );
    CREATE TABLE images (hash TEXT PRIMARY KEY, body BLOB NOT NULL);
    CREATE TABLE projects (
        id INTEGER PRIMARY KEY,
        folder BLOB NOT NULL,
        kind TEXT NOT NULL,
        text TEXT NOT NULL,
        UNIQUE (folder, kind, text)
    )
    """,
    # Format 3. `chain` is a request's place in a chain of differences, or 0 if it stands whole.
    "ALTER TABLE requests ADD COLUMN chain INTEGER NOT NULL DEFAULT 0",
)
