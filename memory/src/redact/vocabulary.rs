//! The words by which masking reads a sentence, in lower case and separated by whitespace.
//!
//! To add a language, add its labels, and its copulas and prepositions if it has them.

use std::sync::OnceLock;

use foldhash::HashSet;

use super::labels::LabelKind;

/// The names of secrets. `_` is a space, and a trailing `*` allows an inflectional suffix.
pub(super) const LABELS: &[(LabelKind, &str)] = &[
    (
        LabelKind::Password,
        "password* passphrase pass_phrase passcode pass_word pasword passwrd pswd psw pw
        wifi_key wi-fi_key wpa_key wifi_code code_wifi code_wi-fi clé_wifi wlan-schlüssel
        passwort* kennwort* zugangscode wachtwoord* wagwoord lösenord* losenord passord* adgangskode*
        kodeord* lykilorð* salasan* salasana_on salasanani_on parool* slaptažod* jelszó* jelszav* jelszo
        mot_de_passe mots_de_passe mdp contraseña* contrasena* contrasenya contrasinal pasahitz*
        senha* palavra-passe parola_d'ordine parolă cyfrinair fjalëkalim*
        hasło hasła hasłem haslo heslo hesla heslem geslo lozink* zaporka şifre* sifre* parolam*
        парол* лозинк* құпиясөз* нууц_үг κωδικός_πρόσβασης κωδικό_πρόσβασης συνθηματικό
        գաղտնաբառ* პაროლ* סיסמ* كلمة_المرور كلمة_مرور كلمة_السر كلمه_السر باسورد الرقم_السري
        رمز_عبور گذرواژه پسورد پاس_ورڈ पासवर्ड* পাসওয়ার্ড* கடவுச்சொல்* పాస్‌వర్డ్* የይለፍ_ቃል
        密码 密碼 口令 パスワード パスフレーズ 비밀번호 비번 패스워드 암호 รหัสผ่าน พาสเวิร์ด
        mật_khẩu mat_khau kata_sandi kata_laluan nenosiri nywila",
    ),
    (
        LabelKind::ShortPassword,
        "pass passwd pwd psk parola parole clave sandi пасс κωδικός κωδικό رمز パス",
    ),
    (
        LabelKind::Pin,
        "pin pincode pin_code pin-code pin_number cvv cvc geheimzahl code_secret пин пин-код* пинкод*
        пін-код* 暗証番号 pin码",
    ),
    (
        LabelKind::ApiKey,
        "recovery_code* backup_code* clé_api clé_d'api clé_secrète clave_api clave_de_api
        clave_secreta chave_api chave_de_api chave_da_api chiave_api api-schlüssel api-sleutel
        api-nyckel klucz_api api_anahtarı* ключ_api api-ключ* api_ключ* секретный_ключ
        密钥 秘钥 密鑰 金鑰 apiキー アクセスキー api_키",
    ),
    (LabelKind::Mnemonic, "seed_phrase recovery_phrase mnemonic seed_words сид-фраза 助记词"),
    (
        LabelKind::Ambiguous,
        "secret token credential credentials sessionid jeton secreto segredo токен* секрет 令牌
        トークン シークレット 토큰 توكن",
    ),
    (LabelKind::Key, "key schlüssel clé chave chiave klucz ключ"),
];

/// A set of words, built on first use.
pub(super) struct WordList {
    source: &'static str,
    words: OnceLock<HashSet<&'static str>>,
}

impl WordList {
    const fn new(source: &'static str) -> Self {
        Self { source, words: OnceLock::new() }
    }

    /// Whether the list has `word`, in any letter case.
    pub(super) fn contains(&self, word: &str) -> bool {
        const MAX_WORD_BYTES: usize = 40;
        let words = self.words.get_or_init(|| self.source.split_whitespace().collect());
        word.len() <= MAX_WORD_BYTES && words.contains(word.to_lowercase().as_str())
    }

    /// Whether `lowercase_text` ends with a word of the list.
    pub(super) fn has_suffix_of(&self, lowercase_text: &str) -> bool {
        self.source.split_whitespace().any(|word| lowercase_text.ends_with(word))
    }
}

/// Before `key`, these make it the name of a secret.
pub(super) static KEY_QUALIFIERS: WordList =
    WordList::new("api access secret private auth signing encryption master");
/// Before `token` or `secret`, these make it the name of a secret.
pub(super) static TOKEN_QUALIFIERS: WordList =
    WordList::new("api access auth bot refresh session bearer client consumer webhook jwt");
/// Before `key` or `pass`, these make it the name of something else.
pub(super) static PUBLIC_QUALIFIERS: WordList = WordList::new(
    "public pub ssh host gpg pgp cache primary foreign sort partition idempotency object s3 row
    boarding mountain bus day season ski gym guest-list",
);

/// Verbs that link a label to its value.
pub(super) static COPULAS: WordList = WordList::new(
    "is was are it's it’s ist lautet war est c'est était es era é è e este är er je jest ni ay là adalah
    ialah это был будет теперь це є е είναι هي هو היא הוא है হলো হল",
);
/// Words that refer back to a label in an earlier clause.
pub(super) static PRONOUNS: WordList = WordList::new("it it's it’s es c'est он ,");
/// The endings of the text that links a label to its value in a script without spaces.
pub(super) static UNSPACED_COPULAS: WordList =
    WordList::new("是 为 為 改成 设成 換成 换成 は が を 는 은 이 가 คือ เป็น");
/// Words that link a label to its value in some sentences, and to its owner in others.
pub(super) static WEAK_LINKS: WordList = WordList::new("to be auf naar till на para");
/// Words that may stand between a link and the value.
pub(super) static ADVERBS: WordList = WordList::new(
    "now still just actually currently simply probably always jetzt nun maintenant ahora agora ora nu
    теперь сейчас такой",
);
/// Words that introduce what a secret is for.
pub(super) static PREPOSITIONS: WordList = WordList::new(
    "for to of on in at with from by für vom von zum zur bei du de des pour sur del para do da di per
    voor van för til till k na pro от для к до від на за για của untuk",
);
pub(super) static DETERMINERS: WordList =
    WordList::new("the my our your his her their a an mein das mon le mi la minha своего моего");
/// Words that start another clause.
pub(super) static CONJUNCTIONS: WordList = WordList::new(
    "and but or because when if so then since while that which und aber oder weil et mais ou y pero
    porque mas ma maar и но или а",
);

/// After a label, these words show that the text is about a secret, and does not give one.
pub(super) static METADATA_NOUNS: WordList = WordList::new(
    "file path dir url uri endpoint id name count length len type limit size hash env policy policies
    manager managers hint field box prompt page form reset rule rules strength expiry expiration
    expires time date ttl timeout age version format header label ticket bug issue error address recovery
    protection authentication algorithm regex pattern command store rotation test tests",
);

/// Words before a `user/password` pair.
pub(super) static LOGIN_LABELS: WordList = WordList::new(
    "login logins log-in creds credential credentials username zugang zugangsdaten
    anmeldedaten identifiants usuario usuário credenciales credenciais acceso acesso credenziali
    логин доступ доступы учётка учетка логін",
);
/// The same, in scripts without spaces.
pub(super) static UNSPACED_LOGIN_LABELS: WordList =
    WordList::new("账号 帐号 帳號 账户 登录 アカウント ログイン 계정 로그인");
pub(super) static PRIVILEGED_USERS: WordList =
    WordList::new("root admin administrator sa superuser");

/// The accounts of systems and services, which are also names of directories and images.
pub(super) static SERVICE_USERS: WordList =
    WordList::new("user guest test demo deploy ubuntu pi postgres oracle mysql ftp svc vagrant");

/// Words that describe a secret, or stand where one could be. `ORDINARY_SUFFIXES` covers others.
pub(super) static ORDINARY_WORDS: WordList = WordList::new(
    "yes none null nil true false undefined n/a tbd todo okay all any same different new old good bad
    fine right wrong correct incorrect valid invalid weak strong medium long short simple complex easy
    hard safe unsafe secure insecure empty blank set unset reset default random unique unknown known
    hidden forgotten lost stolen broken gone taken given written chosen shown sent kept done found
    open private public secret passwords token key string str text number integer int bool
    boolean varchar bytes hash bcrypt scrypt plain plaintext cleartext minimum maximum characters
    letters digits symbols length case lowercase uppercase alphanumeric here there above below again
    somewhere elsewhere anywhere nowhere inside online offline ready later soon today tomorrow
    yesterday never always twice enough better worse stronger weaker longer shorter stale overdue
    obsolete inactive active temporary mandatory necessary unnecessary tricky lengthy stupid rubbish
    garbage nonsense gibberish history useless error failure success problem issue help please thanks
    sorry see ask check change update enter type use try need needs vault keychain keepass bitwarden
    lastpass email phone login username user mine yours whatever mismatch week month year days local
    works fails expires matches changes exists differs applies simpler easier harder safer
    incomplete inadequate absent perfect awful strange weird similar unclear unsure insane intact unaffected compromise attached
    abgelaufen vergessen unbekannt falsch richtig erforderlich geheim leer keins keines sicher
    unsicher schwach neu alt gesperrt siehe inconnu obligatoire requis faux aucun vide invalide faible
    perdu incorrecta incorrecto incorreta obligatoria ninguna nenhuma desconocida desconhecida segura
    nueva nova fraca scaduta errata sconosciuta nessuna obbligatoria verlopen vergeten onbekend
    onjuist verplicht nieznane brak wymagane ukendt ukjent
    неизвестно отсутствует устарел прежний ошибка спроси смотри",
);
/// The endings of participles, adjectives, adverbs and abstract nouns.
pub(super) static ORDINARY_SUFFIXES: WordList = WordList::new(
    "ed ing ly able ible less ful ous ive ional ial ical ual ient ent tant vant tory sary tion sion
    ness ity ada ado ida ido ata ato iert lich
    ый ий ой ая ое ен ён ан ыт ят ся ть ил ал ли ла но те",
);

/// Names with digits that follow a label in technical text.
pub(super) static TECHNICAL_TERMS: WordList = WordList::new(
    "sha1 sha-1 sha256 sha-256 sha384 sha512 sha-512 md5sum argon2 argon2i argon2id pbkdf2 base32 base58
    base64 aes128 aes256 aes-128 aes-256 rsa2048 rsa4096 ed25519 utf-8 utf-16 oauth2 fido2 hs256 rs256
    wpa2-psk wpa3-sae x509 pkcs8 pkcs12 1password erc20 erc-20 bep20 bep-20 trc20 erc721 erc-721 soc2",
);
/// Names that a version or a serial number follows.
pub(super) static PRODUCT_NAMES: WordList = WordList::new(
    "windows win ubuntu debian centos rhel macos ios android iphone ipad macbook macbookpro pixel galaxy
    office python java node php iso rfc cve server host user",
);
/// Units after a number.
pub(super) static UNITS: WordList = WordList::new(
    "char chars character characters digit digits bit bits byte bytes day days hour hours min mins
    minutes m km kg month months year years times th st nd rd am pm",
);
pub(super) static FILE_EXTENSIONS: WordList = WordList::new(
    "txt md json yaml yml toml ini conf cfg env xml html htm php js ts py rb rs go java c h sh sql csv
    pdf doc docx xlsx png jpg zip gz log pem kdbx git com org net io",
);
