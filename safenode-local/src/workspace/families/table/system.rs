//! The machine itself: its power, processes, services, firewall, users and packages.

use super::Entry;
use crate::workspace::families::{Family, Hazard};

pub(super) static ENTRIES: &[Entry] = &[
    Entry {
        hazard: Hazard {
            family: Family::System,
            name: "power-off",
            reason: "It shuts down or restarts the machine, which ends everyone's work on it.",
            safer: "Tell the user that a restart is needed.",
            is_catastrophic: false,
        },
        commands: &[
            "shutdown !-c|-k|--show !/a",
            "reboot|poweroff|halt|stop-computer|restart-computer",
            "init|telinit 0|1|6",
            "systemctl poweroff|reboot|halt|kexec|suspend|hibernate|rescue|emergency|isolate",
            "launchctl reboot",
        ],
    },
    Entry {
        hazard: Hazard {
            family: Family::System,
            name: "kill-by-name",
            reason: "It ends every process that matches, including those that you did not start.",
            safer: "Find the id of the process that you started, and `kill` that one.",
            is_catastrophic: false,
        },
        commands: &[
            "pkill|killall|skill * !-0",
            "killall5",
            "kill -1 $",
            "kill -1 kill|term|sigkill|sigterm|9|15 $",
            // After `--`, the id -1 is an operand.
            "kill ... 1|*-1 !-0|-l|-s=0",
            "taskkill ... /im",
            "stop-process -name",
            "loginctl terminate-*|kill-*",
            "tmux kill-server",
            "pm2 kill",
            "pm2 delete|stop all",
        ],
    },
    Entry {
        hazard: Hazard {
            family: Family::System,
            name: "stop-service",
            reason: "It stops or removes a service that other programs may depend on.",
            safer: "Look with `systemctl status`, and ask the user before you stop it.",
            is_catastrophic: false,
        },
        commands: &[
            "systemctl stop|disable|mask|kill",
            "service|rc-service * stop",
            "launchctl unload|bootout|remove|disable",
            "sc stop|delete",
            "supervisorctl stop|shutdown|remove",
            "rc-update|update-rc.d ... del|remove|disable",
            "stop-service|remove-service",
        ],
    },
    Entry {
        hazard: Hazard {
            family: Family::System,
            name: "clear-schedule",
            reason: "It deletes or replaces scheduled jobs, and no copy is kept.",
            safer: "Show the jobs with `crontab -l`, and give the user the line to change.",
            is_catastrophic: false,
        },
        commands: &[
            "crontab -r",
            "crontab * !-l|-e|-T|-V",
            "schtasks ... /delete",
            "unregister-scheduledtask",
        ],
    },
    Entry {
        hazard: Hazard {
            family: Family::System,
            name: "change-network",
            reason: "It removes firewall rules or cuts the network, which can expose the machine \
                     or lock it out.",
            safer: "Give the user the one rule that is needed.",
            is_catastrophic: false,
        },
        commands: &[
            "iptables*|ip6tables* -F|--flush|-X|--delete-chain|-P|--policy|-D|--delete",
            "nft flush|delete|destroy",
            "ufw disable|reset|delete",
            "ufw default allow",
            "ufw deny|reject",
            "ufw default deny|reject outgoing",
            "iptables*|ip6tables* -j|--jump=drop|reject",
            "iptables-restore|ip6tables-restore",
            "firewall-cmd --remove-service|--remove-port|--set-default-zone",
            "firewall-cmd --panic-on",
            "pfctl -d|-F",
            "netsh advfirewall ... off|reset",
            "set-netfirewallprofile -enabled=false",
            "ip link|l set ... down",
            "ip route|addr|address flush",
            "ip route del|delete default",
            "ifconfig * down",
            "ifdown",
            "nmcli networking off",
        ],
    },
    Entry {
        hazard: Hazard {
            family: Family::System,
            name: "weaken-system",
            reason: "It switches off one of the machine's protections, or erases its logs or \
                     settings.",
            safer: "Leave it as it is, and tell the user what is in the way.",
            is_catastrophic: false,
        },
        commands: &[
            "setenforce 0|permissive",
            "csrutil disable",
            "spctl --master-disable|--global-disable",
            "fdesetup disable",
            "set-mppreference -disablerealtimemonitoring",
            "auditctl -D",
            "journalctl --vacuum-time|--vacuum-size|--vacuum-files",
            "history -c",
            "wevtutil cl|clear-log",
            "reg delete",
            "bcdedit ... /delete|/deletevalue",
            "swapoff -a|--all",
            "rmmod",
            "modprobe -r|--remove",
            "nvram -c|-d",
        ],
    },
    Entry {
        hazard: Hazard {
            family: Family::System,
            name: "change-users",
            reason: "It deletes or locks an account, or changes its password.",
            safer: "Ask the user to change accounts.",
            is_catastrophic: false,
        },
        commands: &[
            "userdel|deluser|groupdel|delgroup|chpasswd|remove-localuser",
            "passwd !-S|--status",
            "usermod -L|--lock|-p|--password",
            "dscl -delete",
            "sysadminctl -deleteuser",
            "net user ... /delete",
        ],
    },
    Entry {
        hazard: Hazard {
            family: Family::System,
            name: "remove-system-package",
            reason: "It removes software from the whole machine, with whatever depends on it.",
            safer: "Leave it installed, or ask the user to remove it.",
            is_catastrophic: false,
        },
        commands: &[
            "apt|apt-get|aptitude remove|purge|autoremove|autopurge !-s|--simulate",
            "dnf|yum|microdnf|zypper remove|erase|rm|autoremove !--assumeno",
            "dpkg -r|-P|--remove|--purge",
            "rpm -e|--erase !--test",
            "pacman|yay|paru -R|--remove !-p|--print",
            "apk del",
            "brew|port|snap|flatpak|choco|winget|scoop uninstall|remove|rm",
        ],
    },
];
