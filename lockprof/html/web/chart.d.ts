/* The part of Chart.js 3 that the report uses. */

interface ChartScale {
  ticks: {value: number}[];
  min: number;
  max: number;
  getPixelForValue(value: number): number;
}

interface ChartPoint { x: number; y: number | null }

interface ChartElement { datasetIndex: number; index: number }

declare class Chart {
  static defaults: {font: {family: string; size: number}; color: string; borderColor: string};
  static getChart(canvas: HTMLCanvasElement): Chart | undefined;

  constructor(canvas: HTMLCanvasElement, configuration: object);
  ctx: CanvasRenderingContext2D;
  chartArea: {left: number; right: number; top: number; bottom: number};
  scales: {x: ChartScale; y: ChartScale};
  tooltip: {setActiveElements(elements: ChartElement[], position: {x: number; y: number}): void};
  setActiveElements(elements: ChartElement[]): void;
  update(): void;
  destroy(): void;
}
