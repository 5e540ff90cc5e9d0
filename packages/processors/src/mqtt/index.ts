import { mqttRead } from './mqtt-read.ts';
import { mqttWrite } from './mqtt-write.ts';

export const mqttProcessors = [mqttRead, mqttWrite];
