const lines = (text) =>
  text
    .trim()
    .split("\n")
    .map((line) => line.replaceAll("⏎", "\n").replaceAll("＄", "$").replaceAll("´", "`"))

/** Texts in which a credential stands at `%s`. */
export const SECRET_FORMS = [
  ...lines(String.raw`
REDIS_PASS='%s and more'
SERVICE_TOKEN_3=%s
SMTP_PW=%s
STORE_PASSWORD_PROD=%s
AdminPwd=%s
SALT=%s
app_key: %s
ROOT_PASSWORD=a(b)|%s
deploy/prod.ini:12:MAIL_PASSWORD=x&%s
    12	SESSION_SECRET=q;%s
+CLIENT_SECRET=<%s
password = %s
spring.datasource.password=%s
db.password: %s # rotate me
//registry.example/:_authToken=%s
_auth = %s
requirepass %s
declare -x GH_TOKEN="%s"
$env:API_TOKEN = "%s"
set -gx API_TOKEN %s
ARG NPM_TOKEN=%s
ENV SIGNING_KEY %s
API_TOKEN ?= %s
PGPASSWORD=%s psql -h db
docker run -e MARIADB_ROOT_PASSWORD=%s mariadb
image: x⏎  DB_PASSWORD: ＄{DB_PASSWORD:-%s}
env:⏎- name: API_TOKEN⏎  value: "%s"
secret: |⏎  %s⏎next: 1
  password: >-⏎    %s
token:⏎  %s
kind: Secret⏎data:⏎  anything: %s
    client-key-data: %s
  tls.key: %s
[{"key": "STRIPE_SECRET", "value": "%s"}]
{"value": "%s", "name": "API_TOKEN"}
{"ParameterKey": "DbPassword", "ParameterValue": "%s"}
{"SecretString": "%s"}
{"auths": {"r.example": {"auth": "%s"}}}
{"password": "a\"b%s"}
{"body": "{\"client_secret\":\"%s\"}"}
"{\\\"token\\\": \\\"%s\\\"}"
"A=1\nAPI_TOKEN=%s\nB=2"
variable "db_password" {⏎  default = "%s"⏎}
<Password>%s</Password>
<ws:ClientSecret><![CDATA[%s]]></ws:ClientSecret>
<add key="ApiKey" value="%s" />
<property name="password">%s</property>
<user name="a" password="%s"/>
<key>ApiToken</key>⏎<string>%s</string>
redis://:%s@cache:6379
amqp://app:x/y#%s@mq/v
mongodb+srv://app:p@%s@c.example/db
https://%s@git.example/a.git
https://oauth2:%s@git.example/a.git
app:%s@tcp(db:3306)/app
Server=db;User Id=sa;Pwd=%s;
host=db user=app password=%s sslmode=require
Endpoint=sb://a/;SharedAccessKey=%s
https://b.example/o?X-Amz-Signature=%s&X-Amz-Expires=60
https://f.example/api/run?code=%s
https://discord.com/api/webhooks/123456/%s
db.example:5432:app:bob:%s
machine a.example⏎  login bob⏎  password %s
Authorization: token %s
Authorization: Basic %s
Proxy-Authorization: ApiKey %s
PRIVATE-TOKEN: %s
Cookie: theme=dark; sid=%s; a=b
Set-Cookie: _app=%s; Path=/; HttpOnly
curl -u bob:%s https://a.example
curl -sSu 'bob:%s' https://a.example
curl https://a.example \⏎  --user bob:%s
curl -b "login=%s" https://a.example
curl -d 'grant_type=x&client_secret=%s' https://a.example
wget --http-password %s https://a.example
mysqldump -u root -p'%s' app
docker login -u bob -p %s r.example
echo %s | docker login --password-stdin
redis-cli -h cache -a %s ping
ldapsearch -D cn=a -w %s
sqlcmd -U sa -P "%s"
openssl rsa -passin pass:%s
keytool -list -storepass %s
htpasswd -bc users bob %s
gh secret set DEPLOY --body "%s"
npm config set //r.example/:_authToken %s
kubectl create secret generic a --from-literal=password=%s
tool --client-secret "%s"
["tool", "--api-key", "%s"]
CREATE USER a IDENTIFIED BY '%s';
ALTER ROLE a WITH PASSWORD '%s';
apiKey := "%s"
var password string = "%s"
const API_KEY: &str = "%s";
const token = ´%s´
const key = process.env.API_KEY || "%s"
os.environ["API_TOKEN"] = "%s"
os.getenv("API_TOKEN", "%s")
connect(user="a", password="%s")
requests.get(url, auth=("bob", "%s"))
source.setPassword("%s");
headers.set("Authorization", "Bearer %s")
:password => '%s'
#define WIFI_PASSWORD "%s"
The password is %s.
a.pem:1:-----BEGIN EC PRIVATE KEY-----⏎a.pem:2:%s⏎a.pem:3:-----END EC PRIVATE KEY-----
"private_key": "-----BEGIN PRIVATE KEY-----\n%s\n-----END PRIVATE KEY-----\n"
"DB_PASSWORD=a&%s",
DB_PASSWORD=it's%s
MAIL_PASSWORD="one⏎%s"
| API_TOKEN | %s |
https://a.example/?next=token%3D%s
app:%s@db.example:5432/app
use dop_v1_%s
use hvs.%s`),
  "\u001b[1mAPI_\u001b[31mTOKEN\u001b[m\u001b[K=%s",
  "\uFEFFAPI_TOKEN=%s\r\nA=1\r\n",
]

/** Code and prose that only speak of credentials. */
export const PLAIN_LINES = lines(`
permissions:⏎  id-token: write⏎  contents: read
secrets: inherit
persist-credentials: false
token: ＄{{ secrets.GITHUB_TOKEN }}
password: "{{ vault_password }}"
fetch(url, { credentials: 'same-origin' })
"cookie": "^0.7.1",
"@scope/auth": "workspace:*",
"password": "Password",
password: "Enter your password",
  password: string;
  token?: string | undefined
  secret: Uint8Array
  password: SecretStr
  apiKey: Optional[str] = None
def login(user: str, password: str) -> Token:
connect(user=user, password=password)
client = Client(api_key=api_key)
self.password = password
this.token = token;
  token: accessToken,
  password: hashed,
password = getpass()
const token = req.headers.authorization
const secret = process.env.JWT_SECRET!
api_key = os.environ["OPENAI_API_KEY"]
token := os.Getenv("TOKEN")
if (password === other) return
const kind = isSecret ? "password" : "text"
const fields = ["password", "username"]
headers: { Authorization: ´Bearer ＄{token}´ }
curl -H "Authorization: Bearer $TOKEN" -u "$USER:$PASS" https://a.example
export API_KEY=<your-key>
API_KEY=⏎NEXT=1
GOOGLE_CREDENTIALS=./keys/service.json
secretName: tls-cert
- name: DB_PASSWORD⏎  valueFrom:⏎    secretKeyRef:⏎      name: db⏎      key: password
<input type="password" name="password" autocomplete="current-password">
<label for="password">Password</label>
<li key={item.id}>
key: node-modules-v2
cache_key = "user_profile_42"
PASS src/auth2.test.ts
--- PASS: TestLogin (0.00s)
mkdir -p build && docker run -u 1000:1000 -p 8080:80 app
mysql -u root -p app
docker login --password-stdin
Pass the --token option to sign in.
http://localhost:3000/users/@me
git@github.com:team/app.git
Bearer authentication and Basic Authentication
pip install sk-learn-extensions-for-pandas
npm_config_registry_override=1
max_tokens: 4096
"auth": "node scripts/auth.js",
existingSecret: postgres-auth
'password' => 'required|min:8',
const secrets = yield* Secrets
headers.Authorization = "Bearer " + token
const THEME_KEY = "app.theme"
password: the password of the user`)
