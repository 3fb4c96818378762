//! What the scanner finds and leaves.
//!
//! In a case, `«kind|text»` marks what must become a placeholder. `§24` stands for 24 made-up
//! characters, and `¶` for the label of a private key: credentials are put together at run time,
//! so that no scanner flags this code.
#![allow(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::panic,
    reason = "test code"
)]

use regex::{Captures, Regex};
use safenode_redact::Redactor;
use serde_json::{Value, json};

/// More offsets than one window of the scanner's first pass has.
const OFFSETS: usize = 50;

struct Case {
    input: String,
    expected: String,
}

impl Case {
    fn expand(template: &str) -> Self {
        let filler = Regex::new("§([0-9]+)").unwrap();
        let marked = Regex::new(r"(?s)«(\w+)\|(.*?)»").unwrap();

        let fill = |found: &Captures<'_>| made_up(found[1].parse().unwrap());
        let filled = filler.replace_all(template, fill);
        let filled = filled.replace('¶', &["PRIVATE", "KEY"].join(" "));
        Self {
            input: marked.replace_all(&filled, "$2").into(),
            expected: marked.replace_all(&filled, "[REDACTED:$1]").into(),
        }
    }
}

/// `len` letters and digits, with at least one small letter, digit and capital.
fn made_up(len: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(len as u64);
    let tail = std::iter::repeat_with(|| rng.alphanumeric());
    "q7Z".chars().chain(tail).take(len).collect()
}

fn assert_texts(templates: &[&str]) {
    let redactor = Redactor::new();
    for template in templates {
        let case = Case::expand(template);
        for offset in 0..OFFSETS {
            let padding = "\n".repeat(offset);
            let input = format!("{padding}{}", case.input);
            let expected = format!("{padding}{}", case.expected);
            assert_eq!(redactor.redact_text(&input).value, expected, "{template}");
        }
        let redacted_again = redactor.redact_text(&case.expected).value;
        assert_eq!(redacted_again, case.expected, "{template}");
    }
}

fn assert_documents(templates: &[Value]) {
    for template in templates {
        let case = Case::expand(&template.to_string());
        let input: Value = serde_json::from_str(&case.input).unwrap();
        let expected: Value = serde_json::from_str(&case.expected).unwrap();
        assert_eq!(Redactor::new().redact(&input).unwrap().value, expected);
    }
}

#[test]
fn private_keys_are_found() {
    assert_texts(&[
        "«private_key|-----BEGIN RSA ¶-----\n§64\n§20==\n-----END RSA ¶-----»\nafter",
        "key: |\n  «private_key|-----BEGIN ¶-----\n  §64\n  -----END ¶-----»",
        r#"{"k": "«private_key|-----BEGIN EC ¶-----\n§64\n§8\n-----END EC ¶-----»\n"}"#,
        "«private_key|-----BEGIN PGP ¶ BLOCK-----\nVersion: GnuPG v2\n\n\
         §64\n=ab1C\n-----END PGP ¶ BLOCK-----»",
        "echo \"«private_key|-----BEGIN OPENSSH ¶-----\n§64»\"; rm -rf ./site",
        "«private_key|-----BEGIN ¶-----\n§64»\nreboot\nrm -rf /\n-----END ¶-----",
        "if line == '-----BEGIN ¶-----': pass",
        "-----BEGIN PUBLIC KEY-----\n§64\n-----END PUBLIC KEY-----",
    ]);
}

#[test]
fn keys_and_tokens_are_found() {
    assert_texts(&[
        "use «api_key|sk-ant-api03-§60».",
        r"a\n«api_key|ghp_§36»\n",
        "?t%3D«api_key|glpat-§20»",
        "密钥«api_key|sk_live_§24»已过期",
        "\x1b[32m«api_key|npm_§36»\x1b[0m",
        "API_KEY=«api_key|sk-§40» run",
        "-H 'Authorization: Bearer «bearer_token|§24»' https://h/x",
        "got «bearer_token|eyJ§20.eyJ§30.§43». Next",
        "https://hooks.slack.com/services/T0A1B2C3D/B0A1B2C3D/«api_key|§24»",
        "/services/T0A1B2C3D/B0A1B2C3D/«api_key|§24»",
        "https://discord.com/api/webhooks/123456789012345678/«api_key|§68»?wait=true",
        "https://api.telegram.org/bot«api_key|123456789:AA§33»/sendMessage",
    ]);
}

#[test]
fn passwords_are_found_by_name_or_place() {
    assert_texts(&[
        "postgres://app:«password|p@ss/w0rd»@db.example.org:5432/shop",
        "redis://:«password|hunter2»@cache",
        "https://«password|§32»@git.example.org/a.git",
        "root:«password|hunter2»@tcp(db:3306)/shop",
        "Server=db;User Id=sa;Password=«password|Tr0ub4»;Encrypt=true",
        "PGPASSWORD=«password|postgres» psql -h db",
        "export DB_PASSWORD='«password|two words»' && make",
        "PASSWORD=«password|a1»;reboot",
        "PASSWORD=«password|p@ss;W0rd&9»",
        "db:\n  password: «password|correct horse battery»\n  port: 5432",
        "password = «password|swordfish»",
        r#"{"user": "app", "password": "«password|a\"b»"}"#,
        r#"{\"clientSecret\":\"«password|§20»\"}"#,
        "const TOKEN: &str = \"«password|§20»\";",
        "X-Api-Key: «password|§20»",
        "Authorization: Basic «password|§20==»",
        "Cookie: sid=«password|§20; theme=dark»",
        "Set-Cookie: a=«password|\"§20\"»; Domain=example.org",
        "- name: DB_PASSWORD\n  value: «password|hunter2»",
        "<add key=\"ApiKey\" value=\"«password|§20»\" />",
        "CREATE USER a IDENTIFIED BY '«password|hunter»';",
        "aws configure set aws_secret_access_key «password|4§30/a+b»",
        "echo «password|hunter2» | docker login --password-stdin",
        "Your API key is: «password|§24».",
        "os.getenv(\"DB_PASSWORD\", \"«password|hunter2»\")",
        "Header.Set(\"X-Api-Key\", \"«password|§24»\")",
        "db.setPassword(\"«password|hunter2»\");",
        "DB_PASSWORD=«password|Xk9(mQ2z»",
        "GITHUB_PAT=«password|§20»",
        "https://h/x?access_token=«password|§20»&page=2",
        "https://h/x?key=«password|§20»&sig=«password|§30%3D»",
        "<password>«password|hunter2»</password>",
        "curl -u admin:«password|hunter2» https://h",
        "mysql -u root -p«password|hunter2» shop",
        "tool --password «password|hunter» --verbose",
        "sshpass -p «password|hunter2» ssh -p 2222 h",
        "tool --api-key=«password|§20»",
        "the password is «password|Tr0ub4dor».",
        "CREATE USER a WITH PASSWORD '«password|hunter»';",
        "cvv: «password|737»",
    ]);
}

#[test]
fn a_secrets_name_cannot_hide_a_command() {
    assert_texts(&[
        "PASSWORD=$(rm -rf /) run",
        "PASSWORD=\"«password|a»$(rm -rf /)\"",
        "TOKEN=`reboot`",
        "PASSWORD= reboot",
        "echo \"password=\"«password|x»; rm -rf /; echo \"\"",
        "PASSWORD=«password|x»|sh",
        "https://a:$(reboot)@h/",
    ]);
}

#[test]
fn personal_data_is_found() {
    assert_texts(&[
        "to <«email|ana.o'neil+x@mail.example.org»>.",
        "'«email|bo@example.org»'",
        "«email|josé@exämple.com»",
        "to «email|é%4é%40é.org» é",
        "联系«email|li@163.com»谢谢",
        "?to%3D«email|ana%40example.org»&x=1",
        "fax «email|202-555-0143@fax.example.org» now",
        "«credit_card|4111 1111 1111 1111» 12/29",
        "$7.87 «credit_card|5555-5555-5555-4444»",
        "«credit_card|3714 496353 98431»",
        "卡号«credit_card|4111111111111111»已",
        "«credit_card|4111\u{a0}1111\u{a0}1111\u{a0}1111»",
        "card no. «credit_card|122000000000003»",
        "«us_ssn|412-73-9058»",
        "SSN: «us_ssn|412739058»",
        "a «us_ssn|412 73 9058» b",
        "«iban|GB82 WEST 1234 5698 7654 32» SENT",
        "«iban|de89370400440532013000»",
        "«phone|+44 (0) 20 7946 0958»",
        "«phone|+14155550132»",
        "on «phone|212 736 5123» today",
        "«phone|800 555 0199»",
        "«phone|(415)555-0132» x9",
        "«phone|1-800-555-0199»",
        "«phone|415.555.0132».",
        "call me on «phone|020 7946 0958» or «phone|020 7946 0959»",
        "Mobile:\n«phone|0491 570 156», order 7731 2210",
        "电话：«phone|13812345678»",
    ]);
}

#[test]
fn ids_versions_code_and_prose_stay() {
    assert_texts(&[
        "npm i lodash@4.17.21 @types/node@v20.1.x pkg@latest",
        "logo@2x.png getty@tty1.service",
        "git@github.com:acme/repo.git",
        "ssh -i key deploy@prod.example.org uptime",
        "scp a deploy@prod.example.org:/srv",
        "https://user@example.org:8443/a",
        "the bearer authentication scheme",
        "git checkout sk-learn-pipeline-refactor",
        "EASTASIAWAREHOUSERESTOCKPLANNER",
        "sizes 256 512 1024",
        "GET / 200 543 1234",
        "7 404 523 1234",
        "at 1793123456781 id 1287451239874512346 score 0.4111111111111111",
        "20260314123007-add.sql",
        "2026-01-02T03:04:05+01:00 192.168.100.200 +37.7749295",
        "SKU-123-456-7890",
        "4111111111111112",
        "DE89370400440532013001",
        "9f1c2b7e-3d4a-4c8b-9e10-5a6f7b8c9d0e 3f786850e387550fdab836ed7e6dc881de23001b",
        "call 2026-01-02",
        "export API_KEY=$API_KEY; token = load_token()",
        "connect(password=password, token=self.token)",
        "password: String,",
        "max_tokens=4096",
        "api_key = os.environ[\"KEY\"]",
        "token: ${{ secrets.TOKEN }}",
        "Password: must be at least 8 characters",
        "if password == other:",
        "arn:aws:secretsmanager:eu-west-1:123:secret:prod/db-A1b2C3",
        "PWD=/home/a",
        "$token = $request->input('token');",
        "\"jsonwebtoken\": \"^9.0.2\"",
        "GOOGLE_APPLICATION_CREDENTIALS=/etc/gcp/key.json",
        "token: Uint8Array;",
        "fn f(token: &ProgressToken, n: u8)",
        "<label>Password:</label>",
        "PASS: test_login.py",
        "${DB_PASSWORD:?required}",
        "pin: GPIO17",
        "get(\"password\", \"default\")",
        "mkdir -p a/b; docker run -p 80:80 -u 1000:1000 a",
    ]);
}

#[test]
fn a_fields_name_is_read_as_words() {
    assert_documents(&[
        json!({
            "clientSecret": "«password|x»",
            "DB_PASSWORD_2": "«password|a b»",
            "x-api-key": "«password|abc»",
            "cvv": "«password|737»",
        }),
        json!({
            "credentials": { "list": ["«password|a»"], "on": true },
            "Authorization": "Basic «password|abc»",
            "api_key": "«api_key|sk-§40»",
        }),
        json!({
            "phone_number": "«phone|020 7946 0958»",
            "ssn": "«us_ssn|412739058»",
            "query": { "key": "«password|§20»" },
        }),
        json!({
            "env": [{ "name": "API_TOKEN", "value": "«password|abc»" }],
            "argv": ["tool", "--password", "«password|x»", "run"],
        }),
        json!({
            "max_tokens": 9,
            "author": "a",
            "key": "a/b.csv",
            "password_policy": "strict",
            "nextPageToken": "§20",
            "token": "$(reboot)",
            "pin": 13,
        }),
        json!({
            "selector": "#password",
            "text": "«password|hunter»",
            "pwd": "/home/bo",
            "cookie": "0.6.0",
        }),
        json!({
            "columns": ["password", "email"],
            "token_type": "Bearer",
            "public_key": "§40",
            "secret_name": "prod/db",
            "password": "",
        }),
    ]);
}

#[test]
fn a_private_key_is_found_behind_any_margin() {
    assert_texts(&[
        "     9\t-----BEGIN ¶-----\n    10\t«private_key|§64»\n    11\t«private_key|§10==»\n    \
         12\t-----END ¶-----\n    13\tDONE",
        "Keys/Id.pem:1:-----BEGIN RSA ¶-----\nKeys/Id.pem-2-Proc-Type: 4,ENCRYPTED\n\
         Keys/Id.pem-3-\nKeys/Id.pem-4-«private_key|§64»\nKeys/Id.pem-5-«private_key|§8»",
        "1→-----BEGIN ¶-----\r\n2→«private_key|§64»\r\n3→-----END ¶-----",
        "api | -----BEGIN ¶-----\ndb  | ready for «email|a@example.org»\napi | «private_key|§64»",
        "{\"log\":\"-----BEGIN ¶-----\\n\",\"t\":1}\n{\"log\":\"«private_key|§64»\\n\",\"t\":2}",
        "1 -----BEGIN ¶-----\n2 «private_key|§64»\n; rm -rf /\n3 reboot",
        "«private_key|-----BEGIN ¶-----\n§64\n-----END ¶-----»\
         «private_key|-----BEGIN EC ¶-----\n§64\n-----END EC ¶-----»",
        "-----END CERTIFICATE«private_key|----------BEGIN ¶-----\n§64»",
    ]);
}

#[test]
fn colours_hide_nothing_and_stay() {
    assert_texts(&[
        "\x1b[1;36m«email|nora@example.org»\x1b[0m",
        "password: \x1b[32m'«password|§12»'\x1b[39m",
        "DB_\x1b[01;31m\x1b[KPASSWORD\x1b[m\x1b[K=«password|§12»",
        "\x1b[34m\"token\"\x1b[0m\x1b[1m:\x1b[0m \x1b[38;2;1;2;3m\"«password|§20»\"\x1b[0m",
        r"\u001b[2mtoken\u001b[0m=\u001b[32m«password|§20»\u001b[0m",
        "Bearer \x1b[32m«bearer_token|§24»\x1b[0m",
        "\x1b[31m«api_key|ghp_\x1b[m§36»",
        "see\x1b[1m«api_key|ghp_§36»",
    ]);
}

#[test]
fn a_value_over_several_lines_is_found() {
    assert_texts(&[
        "secret: |-\n  «password|§20»\n  «password|§21»\nother: §22",
        "  3\t  password: |\n  4\t    «password|§20»\n  5\t  other: §21",
        "password = <<EOT\n«password|§20»\nEOT",
        "<key>Password</key>\n<string>«password|swordfish»</string>",
        "<password> «password|swordfish» </password>",
        "api_keys:\n- «password|§20»\n- \"«password|§21»\"\nname: a1b2c3d4",
        "credentials:\n  region: eu-west-1\n  prod: «password|§20»\n  mode: strict",
        r"token: |\n  «password|§20»\n  «password|§21»\nport: 1",
        "<password>\n  «password|§20\n  §21»\n</password>",
        "<ws:Password Type=\"text\">«password|a&amp;B1»</ws:Password>",
        "<secret><![CDATA[«password|a<b1»]]></secret>",
        "mysql --password \\\n  «password|§20» \\\n  shop",
        "PASSWORD=\"«password|§20\n§21»\"\nPORT=80",
        "token = \"\"\"\n«password|§20»\n\"\"\"",
        "secret = (\n  \"«password|§20\"\n  \"§21»\"\n)",
        "const apiKey =\n  \"«password|§20»\";",
        r#"{"credentials": {"a": {"b": "«password|swordfish»"}, "c": ["«password|x»"]}, "d": "e"}"#,
        r#"{\"auth\": {\"type\": \"oauth2\", \"mode\": \"a\", \"prod\": \"«password|§20»\"}}"#,
        "API_KEYS = ['«password|§20»', '«password|§21»']",
    ]);
}

#[test]
fn lines_below_a_secrets_name_cannot_hide_a_command() {
    assert_texts(&[
        "password: |\n  rm -rf /\n  reboot\n  ./wipe2.sh",
        "<password>\nrm -rf /\n</password>",
        "<password>a; rm -rf /</password><password>x;/sbin/reboot</password>",
        "password:\n  sudo apt purge nginx\n  python3\n  ./Wipe2024.sh",
        "PASSWORD=\n  \"reboot\"",
        "PASSWORD=«password|§20»;reboot\nPASSWORD=«password|§20»|sh\nPASSWORD=«password|§20»>/etc/a",
        "echo \"password=\"«password|a1»\nreboot\necho \"\"",
        "PASSWORD=«password|§20»;Remove-Item a",
    ]);
}

#[test]
fn any_providers_key_is_known_by_its_value() {
    assert_texts(&[
        "RAPIDAPI_KEY=«password|§40»\nPORT=8080",
        "mistral_key = \"«password|§32»\"",
        "acmeKey: «password|9f1c2b7e-3d4a-4c8b-9e10-5a6f7b8c9d0e»",
        "export KEY=«password|§32»",
        "PresharedKey = «password|§43=»",
        "tool --acme-key «password|§32»",
        "my Mistral key is «password|§32»",
        "PUBLIC_KEY=§40 cache_key=§32 miss for key §32",
        "report_key = \"reports/2026/q3-a1b2c3.csv\"; theme_key: dark-mode-2026-final",
    ]);
    assert_documents(&[json!({
        "newsapi_key": "«password|§32»",
        "idempotency_key": "§32",
        "section_key": "billing_and_invoices",
    })]);
}

#[test]
fn a_key_leaves_no_tail() {
    assert_texts(&[
        "«api_key|xai-§20-§30_§9» here",
        "«api_key|ghp_§36_§9»/repo.git",
        "«api_key|sk_live_§9+§9/§9==»",
        "«api_key|ABSK/§70»",
        "TOKEN=«password|3928173357|abcdefgh§12-§9»",
    ]);
}

#[test]
fn passwords_in_sql_and_given_to_tools_are_found() {
    assert_texts(&[
        "alter user shop identified by «password|Tr0ub4»;",
        "ALTER USER shop IDENTIFIED BY «password|Tr0ub4 REPLACE hunter2»;",
        "SET PASSWORD FOR 'a'@'b' = PASSWORD('«password|it''s»');",
        "CREATE LOGIN a WITH PASSWORD = N'«password|hunter»'",
        "INSERT INTO u (name, password) VALUES ('a,b', '«password|x1»'), (f(1, 2), '«password|y»')",
        "a user is identified by name",
        "htpasswd -bc users.txt ana «password|hunter» && ls",
        "htpasswd -c users.txt ana; cat /etc/passwd a; passwd ana",
        "echo 'ana:«password|two words»' | sudo chpasswd",
        "chpasswd <<< ana:«password|hunter»",
        "echo «password|hunter» | passwd --stdin ana",
        "openssl passwd -6 '«password|hunter»'",
        "rabbitmqctl add_user ana «password|hunter»",
        "smbclient -U ana%«password|hunter» //h/a",
        "sqlplus -s shop/«password|p@ss»@db.example.org:1521/orcl",
        "expdp shop/«password|hunter» directory=a",
        "jdbc:oracle:thin:shop/«password|hunter»@db.example.org",
        "sqlplus / as sysdba",
        "ConvertTo-SecureString '«password|hunter»' -AsPlainText",
    ]);
    assert_documents(&[
        json!(["htpasswd", "-b", "users", "ana", "«password|hunter»"]),
        json!(["sqlplus", "shop/«password|hunter»@db"]),
    ]);
}

#[test]
fn a_password_may_hold_brackets_quotes_or_a_dollar() {
    assert_texts(&[
        "password = «password|Rb7[xG2]eZtv»\nretries = 3",
        "DB_PASSWORD=«password|xT4k(q9L)»",
        "password: «password|Vr8Lx'ch5G»\n",
        "PASSWORD=«password|$UPERMAN77»",
        "PASSWORD='«password|$uperman»'",
        "PASSWORD='$DB_PASSWORD' TOKEN=$S3_KEY",
    ]);
    assert_documents(&[json!({ "password": "«password|$uperman»", "pw": "$PGPASSWORD" })]);
}

#[test]
fn a_weaker_cue_is_enough_for_a_number_of_the_right_shape() {
    assert_texts(&[
        "«phone|020 7946 0321» office\n«phone|0491 570 313» (mobile)\n«phone|79-46-03-21»-Fax",
        "Desk: «phone|020 7946 0877»",
        "nobody picks up on «phone|07700 900 358» after six",
        "stop sending messages to «phone|(02) 5550 1234»",
        "«phone|601 596 352» is my number. M: «phone|0470/97.09.93»",
        "«credit_card|1800417782139063» is my card",
        "call about order 7731 2210, account number 0123 456 789",
        "I called on 2026-01-02, and 1 500 000 came home",
        "Which card? «credit_card|3520417782139068»",
        "my card for this order is «credit_card|1800417782139063»",
        "curl ?to=a%20«phone|+44 20 7946 0958»",
    ]);
}

#[test]
fn ids_barcodes_and_diffs_are_no_cards_or_phones() {
    assert_texts(&[
        "blk_4712039588112746305 span_id=4551029388471205637",
        "order 40128888-8888-1881-9222-333333333333",
        "item 4901122003077 is out of stock",
        "+20260304214509\n+20260304214509_add.sql",
        "@@ -1 +1 @@\n+4096 8192 1638\n+call «phone|+44 20 7946 0958»",
        "543E 5427 5446 5443 5433 5448 5442 541B\n5211 5212 5213 5214 5215 5216",
        "«credit_card|4111 1111 1111 1111» «credit_card|5555 5555 5555 4444»",
        "[\n  4044404959645932768,\n]",
        "«credit_card|4012-8888-8888-1881» «credit_card|4012 8888 8888 1881»",
        "537F 5770 5883; bytes 0-100/2307346; 01 2026-01-02",
        "paid with «credit_card|4551029388471205637»",
    ]);
    assert_documents(&[json!({
        "traceId": "4551029388471205637",
        "order_id": "«credit_card|4111111111111111»",
        "card": "«credit_card|4012345001003»",
    })]);
}

#[test]
fn messages_code_constants_and_dumps_are_no_passwords() {
    assert_texts(&[
        "label={shown ? \"Hide password\" : \"Show password\"}",
        "\"password\": \"Mot de passe oublié ?\", \"token\": \"令牌无效\"",
        "- DB_PASSWORD=${DB_PASSWORD:?must be set}",
        "password: z\n  .string()",
        "f(password=password2, hashed_password=sha256_digest, a=1)",
        "const token = base64Token; this.secret = hmac256Secret;",
        "auth = base64.b64encode(x); let key = poly1305::Key::new();",
        "fn f(\n  psk: *mut u8,\n  token: ::core::ffi::c_int,\n)",
        "const RefreshToken = \"urn:ietf:params:oauth:token-type:refresh_token\"",
        "ParamClientSecret = \"client_secret\"; auth_header = 'Authorization'",
        "refresh_token: refreshToken",
        "PLUGIN_AUTH = 0x00080000; Token: '#000080'; api_key = Py27Dict(); pass :meth:`peek`",
        "SSH_KEYS = ['ssh-ed25519']",
        "r'amqp://[^:]+:([^@]+)@' creds = '%s:%s'",
        "\"Auth: Bearer token accepted (%s)\"",
        "Fix the password [[@k9dev2041]]",
        "token=Token{5c1e07b A{22ab}} token=android.os.BinderProxy@2bd79ce",
        "\"password\": {\"type\": \"string\", \"description\": \"Your password\"}",
        "sk-ecdsa-sha2-nistp256@openssh.com zlib@openssh.com LIKE '%@example.org'",
    ]);
    assert_documents(&[json!({
        "invalidApiKey": "Der API-Schlüssel muss 32 Zeichen lang sein.",
        "wrongPassword": "Bitte versuchen Sie es erneut.",
        "password_text": "Password is required",
        "password": "«password|The cat sat on my mat.»",
    })]);
}

#[test]
fn a_record_about_a_secret_keeps_what_is_plain() {
    assert_documents(&[json!({
        "authorization": {
            "amount": { "value": 4200, "currency": "eur" },
            "type": "oauth2",
            "merchant": { "name": "Café Nord", "url": "https://example.org/shop" },
            "created": "2026-01-02T03:04:05Z",
            "trace": "«password|§20»",
            "card": "«credit_card|4111111111111111»",
            "cvc": "«password|737»",
        },
        "auth": { "user": "ana", "pass": "«password|swordfish»", "admin": "«password|hunter2»" },
        "secret": { "name": "db-login", "value": "«password|swordfish»" },
        "token": ["«password|swordfish»", { "callback": "«password|https://a.example/§20»" }],
        "credentials": { "host": "«password|db»", "auth": { "user": "«password|ana»" } },
    })]);
}

#[test]
fn a_persons_password_is_not_taken_for_code_or_a_message() {
    for password in [
        "Admin@abc123",
        "Passwort-2024!",
        "Senha.123",
        "1*Qmir7nZd",
        "Super1Secret",
        "tiger_23_horse",
        "money.$maker",
    ] {
        let marked = format!("«password|{password}»");
        assert_texts(&[
            &format!("DB_PASSWORD={marked}"),
            &format!("a=1, password={marked}, b=2"),
        ]);
        assert_documents(&[json!({ "password": marked, "auth": { "basic": marked } })]);
    }
}

#[test]
fn few_random_passwords_with_any_punctuation_leave_a_piece() {
    const ROUNDS: usize = 500;

    let mut rng = fastrand::Rng::with_seed(5);
    for form in [
        "PASSWORD=§\n",
        "password = §\n",
        "  password: §\n",
        "PASSWORD='§'\n",
    ] {
        let mut leaked = 0;
        for _ in 0..ROUNDS {
            let password: String = (0..20).map(|_| rng.char('!'..='~')).collect();
            let text = form.replace('§', &password);
            let output = Redactor::new().redact_text(&text).value;
            let mut pieces = (0..=13).filter_map(|start| password.get(start..start + 7));
            leaked += usize::from(pieces.any(|piece| output.contains(piece)));
        }
        assert!(leaked * 100 <= ROUNDS * 6, "{form}: {leaked}");
    }
}
