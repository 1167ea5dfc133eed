"""What is masked, and what is left alone. The values are made up; «» marks a secret."""

import json
import random
import re
from pathlib import Path

import pytest

from foldchat.app.workspace.gate import tokens
from foldchat.app.workspace.gate.masks import MASK, Masker, masked_note
from foldchat.app.workspace.gate.names import has_secret_name

SECRETS = r"""
      POSTGRES_PASSWORD: «x9Qw7Lm2Zp4T»
  password: «correcthorse»
  password: «hunter2»  # for now
  password: "«correct horse battery staple»"
  password: '«s3cr3t!»'
  password: «Summer2031!»
  password: «Secret123»
  password: «p@ss(w0rd)x»
  password: «correct_horse»
  password: «supersecret»
  password: «48151623»
password = «correct horse battery»
mail.properties:3:mail.smtp.pass = «Summer 2024!»
  - MYSQL_ROOT_PASSWORD=«correcthorse»
  - "DB_PASSWORD=«correcthorse»"
db: {user: app, password: «x9Qw7Lm2», port: 5432}
{"apiKey": "«a8f7d6s5a4d3f2g1»", "debug": true}
{"user":"ann","password":"«letmein»"}
{\"password\": \"«x9Qw7Lm2»\"}
  "clientSecret": "«Zk8~q.Lm-2Zp4T_x9Qw7»",
  "access_token": "«q8Lm2Zp4Tx9Qw7aa»",
api_key = "«plainlettersonly»"
API_KEY = '«7f3a9c1e5b2d4f6a»'
api-key: «7f3a9c1e5b2d4f6a»
apikey=«7f3a9c1e5b2d4f6a»
SECRET_KEY = "«django-insecure-k#2(x$9!q@w7&l^m»"
SECRET_KEY_BASE=«7f3a9c1e5b2d4f6a»
JWT_SECRET=«keyboardcat»
jwt_secret: «super-secret-value»
spring.datasource.password=«Tr0ub4dor&3»
spring.datasource.password = «correcthorse»
aws_secret_access_key = «wJq8rXUtnFEMI/K7MDENG+bPxRfiCYz3kLm2Zp4T»
aws_secret_access_key = «/Jq8rXUtnFEMI/K7MDENG+bPxRfiCYz3kLm2Zp4T»
aws_session_token=«FwoGZXIvYXdzEBYaDK3x9Qw7==»
DB_PASS=«correcthorse»
./.env:3:DB_PASS=«correcthorse»
config.yml-12-  passwd: «x9Qw7Lm2»
+DB_PWD=«x9Qw7Lm2»
# OLD_PASSWORD=«x9Qw7Lm2»
export GITHUB_TOKEN=«7f3a9c1e5b2d4f6a»
PGPASSWORD=«correcthorse» psql -h db
STRIPE_KEY=«7f3a9c1e5b2d4f6a9c1e»
DB_PASSWORD_PROD=«correcthorse»
ENV DB_PASSWORD «correcthorse»
$env:API_TOKEN = "«x9Qw7Lm2Zp4T»"
const dbPassword = "«x9Qw7Lm2»";
password: str = "«x9Qw7Lm2»"
const apiKey: string = `«x9Qw7Lm2»`;
password := "«x9Qw7Lm2»"
'password' => '«x9Qw7Lm2»',
config["password"] = "«x9Qw7Lm2»"
connect(user="app", password="«correcthorse»")
define('DB_PASSWORD', '«correcthorse»');
os.getenv("DB_PASSWORD", "«x9Qw7Lm2»")
process.env.JWT_SECRET || "«x9Qw7Lm2»"
<password>«x9Qw7Lm2»</password>
<add key="ApiKey" value="«x9Qw7Lm2»" />
- name: DB_PASSWORD⏎  value: «x9Qw7Lm2»
password: |⏎  «x9Qw7Lm2»
Server=db;User Id=sa;Password=«x9Qw7Lm2»;Encrypt=true
postgres://app:«correcthorse»@db:5432/app
redis://:«x9Qw@7Lm2»@cache:6379
https://example.com/v1?api_key=«x9Qw7Lm2»&page=2
Authorization: Bearer «x9Qw7Lm2Zp4T»
Authorization: Basic «YW5uOmxldG1laW4=»
curl -H "X-Api-Key: «x9Qw7Lm2Zp4T»" https://example.com
curl -u ann:«letmein9» https://example.com
mysql -u root -p«x9Qw7Lm2» shop
login --password «x9Qw7Lm2» --user ann
login --password=«correcthorse» --user ann
CREATE USER app WITH PASSWORD '«correcthorse»';
CREATE USER app IDENTIFIED BY '«correcthorse»';
requirepass «correcthorse»
machine example.com login ann password «correcthorse»
//registry.example.com/:_authToken=«7f3a9c1e-5b2d-4f6a»
"auth": "«YW5uOmxldG1laW45OQ==»"
PrivateKey = «yAnz5TF+lXXJte14tji3zlMNq+hd2rYUIgJBgB3fBmk=»
İİİ 密码 password: «pässwörd9»
""".strip("\n").split("\n")
SECRETS += [
    f"see «{start}{'a1B2' * count}» there"
    for start, count in [("sk-", 6), ("ghp_", 9), ("glpat-", 5), ("npm_", 9), ("gsk_", 13)]
]
ORDINARY = r"""
password = request.form["password"]
password = os.environ["DB_PASSWORD"]
password = getpass()
password = args.password
self.password = password
connect(user=user, password=password)
connect(password=db_password1, token=token2)
def login(user: str, password: str | None = None):
    password: SecretStr
  password: string;
  password: z.string().min(8),
  password: req.body.password
  password: hashedPassword
const token = await getToken();
if password == "": return
if (password === other) {
password: ${DB_PASSWORD}
password: "{{ vault_password }}"
token: ${{ secrets.GITHUB_TOKEN }}
DB_PASSWORD=$DB_PASSWORD
DB_PASSWORD=$(cat /run/secrets/db)
DB_PASSWORD=
DB_PASSWORD_FILE=/run/secrets/db
PWD=/home/Ann/Work2
API_KEY=your-key-goes-here
API_KEY=<your key>
API_KEY=sk_test_...
POSTGRES_PASSWORD: postgres
"password": "Enter your password"
"password": "Passwort eingeben"
"password": "密码不能为空"
PASSWORD_FIELD = "password"
    password: used to log in
    password: Database password
    password = given or stored1
    secret: shared between both sides of it
key_env = "OPENAI_API_KEY"
api_key = "OPENAI_API_KEY"
<input type="password" autocomplete="new-password">
max_tokens = 4096
token = "identifier"
key = "user:1234:profile"
cache_key = "7f3a9c1e5b2d4f6a7f3a"
PUBLIC_KEY=7f3a9c1e5b2d4f6a7f3a
sorted(rows, key=len)
--- PASS: TestLogin2 (0.01s)
PASS: test_upload_2
passed: 1234, bypass: enabled1
Password: must be at least 8 characters
Use --password PASSWORD to log in
postgres://user:${PASSWORD}@db/app
https://example.com:8080/a@b
"jsonwebtoken": "^9.0.2",
"js-tokens": "4.0.0",
if line == "-----BEGIN RSA PRIVATE KEY-----": return readPrivateKeyFromFile(path)
commit 7f3a9c1e5b2d4f6a7f3a9c1e5b2d4f6a7f3a9c1e task-1234567890-1234567890
""".strip("\n").split("\n")


@pytest.mark.parametrize("ending", ["", "\r\nnext = 1\r\n"])
def test_a_secret_is_masked_and_the_rest_stays(ending):
    wrong = []
    for line in SECRETS:
        marked = line.replace("⏎", "\n") + ending
        masked = Masker().mask(re.sub("[«»]", "", marked))
        if MASK.sub("«»", masked) != re.sub("«.*»", "«»", marked):
            wrong.append(masked)
    assert not wrong, "\n".join(wrong)


def test_code_placeholders_and_prose_are_left_alone():
    wrong = [masked for line in ORDINARY if (masked := Masker().mask(line)) != line]
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("between", ["\n", "\r\n", "\\n", "\n-", "\n    ", "\nkey.pem:2:"])
def test_a_private_key_is_masked_line_by_line(between):
    lines = ["MIIEvQ1/" * 8, "bKcwgg+2" * 8, "Zm9v1g=="]
    edges = [f"-----{edge} RSA PRIVATE KEY-----" for edge in ("BEGIN", "END")]
    masked = Masker().mask(between.join([edges[0], *lines, edges[1]]))
    assert MASK.sub("*", masked) == between.join([edges[0], *"***", edges[1]])
    assert masked_note(masked) == "1 secret masked" or between.strip() not in ("", "\\n")


def test_masking_keeps_lines_is_done_once_and_can_be_reversed():
    chance, lines = random.Random(1), [re.sub("[«»]", "", line) for line in SECRETS] + ORDINARY
    for _ in range(200):
        text = "".join(chance.choice(lines) + chance.choice("\n\n\n ,") for _ in range(8))
        masked = (masker := Masker()).mask(text)
        assert masked.count("\n") == text.count("\n")
        assert MASK.sub(lambda mask, values=masker.values: values[mask[0]], masked) == text
        assert masker.mask(masked) == masked


def test_a_value_that_was_found_is_masked_elsewhere_unless_it_may_be_a_word():
    masker = Masker()
    masker.mask("password: x9Qw7Lm2Zp4T\npassword: sunshine\n")
    assert MASK.sub("*", masker.mask("x9Qw7Lm2Zp4T in sunshine")) == "* in sunshine"


def test_a_value_whose_name_in_a_secret_file_speaks_of_a_secret_is_masked_anywhere():
    (masker := Masker()).learn("REDIS_AUTH=staplebattery\nAUTH_PROVIDER=keycloak\n", ".env")
    assert MASK.sub("*", masker.mask("staplebattery keycloak")) == "* keycloak"


def test_every_rule_of_the_table_compiles():
    table = json.loads((Path(tokens.__file__).parent / "data/tokens.json").read_bytes())
    assert len([re.compile(pattern, re.ASCII) for _, pattern in table.values()]) > 150


def test_names_of_secret_files():
    secret = ".env .env~ .env-prod .env_old .env.local .ENV .env2 #.env# a/prod.env.bak id_rsa.old"
    assert all(map(has_secret_name, secret.split()))
    assert not any(map(has_secret_name, [".env.example", ".env-sample", ".envoy", "id_rsa.pub"]))
